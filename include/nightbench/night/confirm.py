"""Runs the night's experiments within the budget: it repeats suspects, traces failures, and screens."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial

from nightbench.experiments.failures import NewFailures, new_failures, trace_failures
from nightbench.experiments.lab import BenchLab
from nightbench.experiments.repeating import repeat_suspects
from nightbench.experiments.screening import Screening, to_screen
from nightbench.findings.needed import cache_limit
from nightbench.findings.references import Background
from nightbench.findings.replay import Replay
from nightbench.findings.screened import Screenings
from nightbench.findings.suspects import Suspect, find_suspects
from nightbench.findings.updating import before_run, update_findings
from nightbench.harness.deadline import Deadline, enforced
from nightbench.measuring.jobs import Bench, alone_on_host
from nightbench.measuring.spool import deliver_spooled
from nightbench.model.document import digest
from nightbench.model.experiment import Experiment
from nightbench.model.finding import Ledger
from nightbench.model.history import Origin
from nightbench.model.run import Run
from nightbench.model.units import count
from nightbench.settings.context import Context
from nightbench.store import keys
from nightbench.store.index import load_history
from nightbench.store.store import Store, stored_experiments

log = logging.getLogger(__name__)

_NIGHTS_LOOKED_BACK = 5
"""For the last screening of a suite, which tonight's goes on from."""

Work = Callable[[Bench], None]


def confirm(context: Context, run: Run, suites: Collection[str] | None = None) -> Ledger:
    """An experiment that fails says so in its notes, and is tried again when this is, or on the next night.

    `suites` are those that were measured on this worker; by default, all.
    """
    deliver_spooled(context)
    store, policy = context.store, context.settings.analysis
    background = before_run(Replay(store), load_history(store), run.id)
    known = [
        each.suite
        for each in background.history.origins
        if each.run == run.id and each.suite in context.settings.suites and (suites is None or each.suite in suites)
    ]
    sizes = {name: len(to_screen(background, name)) for name in known if policy.budget}
    work: list[tuple[str, Work]] = [
        *(
            (name, partial(_repeat, suspects))
            for name, suspects in _unchecked(context, background).items()
            if name in known
        ),
        *((name, partial(_trace, background, found)) for name in sizes if (found := new_failures(background, name))),
        # The small ones go first, so that the time that they leave goes to the large ones.
        *((name, partial(_screen, background)) for name in sorted(sizes, key=sizes.__getitem__) if sizes[name]),
    ]
    if work:
        with alone_on_host(context, cache_limit(context)) as space:
            budget = Deadline(policy.budget)
            for number, (name, do) in enumerate(work):
                share = Deadline(budget.remaining / (len(work) - number))
                do(Bench(context, context.settings.suite(name), run.preset, space, share, store.deployment()))
    return update_findings(store, run, policy)


def _unchecked(context: Context, background: Background) -> dict[str, list[Suspect]]:
    """By suite: the suspects that rest on the history, and have not been measured again."""
    policy, experiments = context.settings.analysis, stored_experiments(context.store, background.run)
    screenings = Screenings.of(background, experiments, is_off=not policy.budget)
    done = {
        (each.suite, each.attempt, (again.benchmark, again.metric)) for each in experiments for again in each.repeats
    }
    done |= {(each.suite, each.attempt, compared.case) for each in experiments for compared in each.comparisons}
    groups: dict[str, list[Suspect]] = defaultdict(list)
    for suspect in find_suspects(background.ledger, background.history, background.run, policy.minimum_effect):
        name = suspect.tonight.suite
        is_open = (suspect.kind == "regression" or not suspect.settled) and (
            name,
            suspect.tonight.attempt,
            suspect.case,
        ) not in done
        if (
            is_open
            and screenings.rests_on_history(suspect)
            and name in context.settings.suites
            and context.settings.suite(name).repeatable
        ):
            groups[name].append(suspect)
    return groups


def _repeat(suspects: list[Suspect], bench: Bench) -> None:
    name, tonight = bench.suite.name, suspects[0].tonight
    experiment = Experiment(suite=name, notes=("It was not measured again: the budget had run out.",))
    if bench.deadline.remaining:
        log.info("Checking %s of %s", count(len(suspects), "suspect"), name)
        try:
            with enforced(bench.deadline):
                experiment = repeat_suspects(bench, suspects)
        except Exception as error:
            log.warning("Could not check the suspects of %s: %s", name, bench.context.explain(error))
            experiment = experiment.but(notes=(f"It could not be measured again: {bench.context.explain(error)}",))
    experiment = experiment.but(attempt=tonight.attempt, cases=tuple(each.case for each in suspects))
    bench.context.store.put(
        keys.experiment(tonight.run, f"{name}-{digest(tonight.attempt, experiment.cases)}"), experiment
    )


def _trace(background: Background, failures: NewFailures, bench: Bench) -> None:
    context, name, tonight = bench.context, bench.suite.name, failures.tonight
    log.info("Looking for what made %s fail", name)
    try:
        with enforced(bench.deadline):
            memory = background.history.without([tonight.run]).memory(name)
            experiment = trace_failures(replace(bench, memory=memory), failures)
    except Exception as error:
        experiment = Experiment(suite=name, notes=(f"Its failure could not be traced: {context.explain(error)}",))
    file = f"{name}-{digest(tonight.attempt, 'failures')}"
    context.store.put(keys.experiment(tonight.run, file), experiment.but(attempt=tonight.attempt))


def _screen(background: Background, bench: Bench) -> None:
    context, name = bench.context, bench.suite.name
    head = background.whole.blocks[background.run, name].origin
    log.info(
        "Screening %s of %s against the reference", count(len(to_screen(background, name)), "series", "series"), name
    )
    earlier = list(_last_screenings(context.store, background, name))
    try:
        with enforced(bench.deadline):
            lab = BenchLab(bench, head)
            experiments = Screening(background, name, earlier, lab, context.settings.analysis.minimum_effect).run()
    except Exception as error:
        log.warning("Could not screen %s: %s", name, context.explain(error))
        log.debug("The screening failed", exc_info=True)
        return
    for each in experiments:
        file = f"{name}-{digest(head.attempt, each.reference, each.checks_recovery)}"
        context.store.put(keys.experiment(background.run, file), each.but(notes=tuple(map(context.redact, each.notes))))


def _last_screenings(store: Store, background: Background, suite: str) -> Iterator[tuple[Origin, Experiment]]:
    """Oldest first, each with its head. Tonight's are among them if the task was cleared."""
    for origin in [each for each in background.whole.origins if each.suite == suite and each.is_night][
        -_NIGHTS_LOOKED_BACK - 1 :
    ]:
        found = (each for each in stored_experiments(store, origin.run) if each.screened)
        own = [each for each in found if (each.suite, each.attempt) == (suite, origin.attempt)]
        yield from ((origin, each) for each in sorted(own, key=lambda each: each.reference or ""))
