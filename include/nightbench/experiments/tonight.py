"""Runs the night's experiments within the budget: unfinished searches, repeats, failures and screenings."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from nightbench.experiments.culprits import with_causes_of_improvements
from nightbench.experiments.failures import NewFailures, new_failures, traced_failures
from nightbench.experiments.lab import night_lab
from nightbench.experiments.repeating import repeat_suspects
from nightbench.experiments.screening import SuiteScreening, to_screen
from nightbench.experiments.shares import WHOLE, Share
from nightbench.findings.late_causes import open_searches
from nightbench.findings.needed import cache_limit
from nightbench.findings.references import Background
from nightbench.findings.replay import Replay
from nightbench.findings.screened import Screenings
from nightbench.findings.suspects import Suspect, find_suspects
from nightbench.findings.updating import before_run
from nightbench.harness.deadline import Deadline, enforced
from nightbench.harness.testbed import describe_testbed
from nightbench.measuring.jobs import Bench, alone_on_host
from nightbench.measuring.spool import deliver_spooled
from nightbench.model.document import digest
from nightbench.model.experiment import Case, Experiment
from nightbench.model.history import Origin
from nightbench.model.run import Run
from nightbench.model.units import count
from nightbench.settings.context import Context
from nightbench.store import keys
from nightbench.store.index import load_history
from nightbench.store.store import Store, stored_experiments

log = logging.getLogger(__name__)

_NIGHTS_LOOKED_BACK = 5
"""For the last screening of a suite, whose rounds set the order of tonight's."""

_PASSES = 3

Work = Callable[[Bench], bool]
"""It returns whether it would go on if it had more time."""


def run_experiments(
    context: Context,
    run: Run,
    suites: Collection[str] | None,
    share: Share = WHOLE,
    announce: Callable[[], object] = lambda: None,
) -> list[str]:
    """Store what they show, and return why this worker was refused any. `announce` is called for a new slowdown.

    Only screenings are shared. The first share has all else to do as well.
    """
    deliver_spooled(context)
    store = context.store
    background = before_run(Replay(store), load_history(store), run.id)
    heads = {
        each.suite: each
        for each in background.history.origins
        if each.run == run.id and each.suite in context.settings.suites and (suites is None or each.suite in suites)
    }
    sizes = {name: len(to_screen(background, name)) for name in heads if context.settings.analysis.budget}
    work = [*_besides_screening(context, background, heads, sizes)] if share.number == 0 else []
    afterwards: list[tuple[str, Work]] = []
    # The small ones go first, so that the time that they leave goes to the large ones.
    for name in sorted(filter(sizes.get, sizes), key=sizes.__getitem__):
        is_shared = not context.settings.suite(name).measures_all
        if is_shared or share.number == 0:
            work.append((name, partial(_screen, background, share if is_shared else WHOLE, announce)))
            afterwards.append((name, partial(_trace_improvements, background, share if is_shared else WHOLE)))
    refusals = {name: why for name in dict(work) if (why := _refusal(context, heads[name], share))}
    if work := [each for each in work if each[0] not in refusals]:
        with alone_on_host(context, cache_limit(context)) as space:

            def bench(name: str, time: Deadline) -> Bench:
                return Bench(context, context.settings.suite(name), run.preset, space, time, store.deployment())

            left = _share_out(context.settings.analysis.budget, work, bench)
            _share_out(left, [each for each in afterwards if each[0] not in refusals], bench)
    return list(refusals.values())


def _besides_screening(
    context: Context, background: Background, suites: Collection[str], with_a_budget: Collection[str]
) -> Iterator[tuple[str, Work]]:
    searches: dict[tuple[str, str], list[Case]] = defaultdict(list)
    for each in open_searches(background.ledger):
        searches[each.shift.series.suite, each.run].append(each.shift.case)
    for (name, since), cases in searches.items():
        if name in with_a_budget:
            yield name, partial(_search, background, since, cases)
    for name, suspects in _unchecked(context, background).items():
        if name in suites:
            yield name, partial(_repeat, suspects)
    for name in with_a_budget:
        if found := new_failures(background, name):
            yield name, partial(_trace, background, found)


def _refusal(context: Context, head: Origin, share: Share) -> str | None:
    """Rounds on another kind of machine say nothing of the series. A try that is accepted clears the warning."""
    here, name = describe_testbed(context.settings.testbed_of(head.suite)).name, ("refusal", *share.name)
    if here == head.testbed:
        context.store.objects.delete([_key(head, *name)])
        return None
    reason = (
        f"A worker was refused its experiments of {head.suite}: it is the testbed {here}, not {head.testbed}. "
        "Send them to workers of one kind, with `queue`"
    )
    log.warning(reason)
    _keep(context, head, Experiment(suite=head.suite, warnings=(reason,)), *name)
    return reason


def _share_out(budget: float, work: Sequence[tuple[str, Work]], bench: Callable[[str, Deadline], Bench]) -> float:
    """Each gets an equal share of what is left, and those cut short then get what the others left. Returns the rest."""
    for _ in range(_PASSES):
        cut_short = []
        for number, (name, do) in enumerate(work):
            share = Deadline(max(0, budget) / (len(work) - number))
            cut_short += [(name, do)] if do(bench(name, share)) else []
            budget -= share.spent
        work = cut_short if budget > 1 else ()
    return budget


def _unchecked(context: Context, background: Background) -> dict[str, list[Suspect]]:
    """By suite: the suspects that rest on the history, and have not been measured again."""
    policy, experiments = context.settings.analysis, stored_experiments(context.store, background.run)
    screenings = Screenings.of(background, experiments, not policy.budget, policy.minimum_effect)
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


def _repeat(suspects: list[Suspect], bench: Bench) -> bool:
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
    cases = tuple(each.case for each in suspects)
    _keep(bench.context, tonight, experiment.but(cases=cases), cases)
    return False


def _trace(background: Background, failures: NewFailures, bench: Bench) -> bool:
    context, name, tonight = bench.context, bench.suite.name, failures.tonight
    log.info("Looking for what made %s fail", name)
    bench = replace(bench, memory=background.history.without([tonight.run]).memory(name))
    try:
        with enforced(bench.deadline), night_lab(bench, background.whole, tonight) as lab:
            experiment = traced_failures(lab, failures)
    except Exception as error:
        experiment = Experiment(suite=name, notes=(f"Its failure could not be traced: {context.explain(error)}",))
    _keep(context, tonight, experiment, "failures")
    return not bench.deadline.remaining


def _search(background: Background, since: str, cases: Sequence[Case], bench: Bench) -> bool:
    """Go on with the search for the cause of slowdowns that an earlier night confirmed."""
    context, name = bench.context, bench.suite.name
    tonight, is_cut_short = background.whole.blocks[background.run, name].origin, False
    for earlier in stored_experiments(context.store, since):
        worse = [each.comparison for each in earlier.screened if each.outcome == "worse" and each.comparison]
        worse = [each for each in worse if each.case in cases]
        if earlier.suite != name or earlier.checks_recovery or not (worse and earlier.base and earlier.head):
            continue
        log.info("Going on with the search for what slowed %s on %s", name, since)
        asked = tuple(each.case for each in worse)
        experiment = Experiment(suite=name, continues=since, cases=asked, base=earlier.base, head=earlier.head)
        try:
            with enforced(bench.deadline), night_lab(bench, background.whole, tonight) as lab:
                experiment = lab.with_culprits(experiment.but(profiles=earlier.profiles, recent=earlier.recent), worse)
        except Exception as error:
            failed = f"The search for a cause in {name} failed, and goes on next night: {context.explain(error)}"
            experiment = experiment.but(unexplained=asked, warnings=(failed,))
        _keep(context, tonight, experiment, since, earlier.reference)
        is_cut_short |= bool(experiment.unexplained and not experiment.warnings)
    return is_cut_short


def _screen(background: Background, share: Share, announce: Callable[[], object], bench: Bench) -> bool:
    context, name = bench.context, bench.suite.name
    head, policy = background.whole.blocks[background.run, name].origin, context.settings.analysis
    log.info("Screening %s of %s", count(len(to_screen(background, name)), "series", "series"), name)
    earlier, screening = list(_last_screenings(context.store, background, name)), None

    def keep(experiments: Sequence[Experiment]) -> None:
        for each in experiments:
            _keep(context, head, each, each.reference, each.checks_recovery, *share.name)

    def keep_and_announce(experiments: Sequence[Experiment]) -> None:
        with bench.deadline.paused():
            keep(experiments)
            announce()

    try:
        with enforced(bench.deadline), night_lab(bench, background.whole, head, share) as lab:
            screening = SuiteScreening(background, name, earlier, lab, policy.minimum_effect, share)
            screening.run(keep_and_announce)
    except Exception as error:
        log.warning("Could not finish screening %s: %s", name, context.explain(error))
        log.debug("The screening failed", exc_info=True)
        failed = f"The screening of {name} broke off, and goes on next night: {context.explain(error)}"
        found = (screening and screening.experiments()) or [Experiment(suite=name)]
        keep([found[0].but(warnings=(*found[0].warnings, failed)), *found[1:]])
        return False
    keep(screening.experiments())
    return not screening.is_finished


def _trace_improvements(background: Background, share: Share, bench: Bench) -> bool:
    """With the time that all else has left. No later night goes on with it."""
    context, head = bench.context, background.whole.blocks[background.run, bench.suite.name].origin
    for reference in {each.reference for each in stored_experiments(context.store, head.run) if each.screened}:
        name = reference, False, *share.name
        found = context.store.find_intact(_key(head, *name), Experiment) or Experiment(suite=head.suite)
        better = [each.comparison for each in found.screened if each.outcome == "better" and each.comparison]
        if not (better and found.base and found.head and bench.deadline.remaining):
            continue
        log.info("Looking for what improved %s", head.suite)
        try:
            with enforced(bench.deadline), night_lab(bench, background.whole, head, share) as lab:
                found = with_causes_of_improvements(lab.trials, found, better)
        except Exception as error:
            found = found.but(notes=(*found.notes, f"An improvement could not be traced: {context.explain(error)}"))
        _keep(context, head, found, *name)
    return False


def _keep(context: Context, origin: Origin, experiment: Experiment, *name: object) -> None:
    notes, warnings = (
        tuple(map(context.redact, dict.fromkeys(each))) for each in (experiment.notes, experiment.warnings)
    )
    context.store.put(_key(origin, *name), experiment.but(attempt=origin.attempt, notes=notes, warnings=warnings))


def _key(origin: Origin, *name: object) -> str:
    return keys.experiment(origin.run, f"{origin.suite}-{digest(origin.attempt, *name)}")


def _last_screenings(store: Store, background: Background, suite: str) -> Iterator[tuple[Origin, Experiment]]:
    """Oldest first, each with its head. Tonight's are among them if the task was cleared."""
    for origin in [each for each in background.whole.origins if each.suite == suite and each.is_night][
        -_NIGHTS_LOOKED_BACK - 1 :
    ]:
        found = (each for each in stored_experiments(store, origin.run) if each.screened)
        own = [each for each in found if (each.suite, each.attempt) == (suite, origin.attempt)]
        yield from ((origin, each) for each in sorted(own, key=lambda each: each.reference or ""))
