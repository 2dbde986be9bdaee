"""A sweep from its start to its end. What is stored is not measured again, so each batch simply starts over."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from platform import python_version

from nightbench.analysis.steps import WORTH_NAMING
from nightbench.experiments.logbook import stored_logbook
from nightbench.experiments.sweep.interleaving import claims, interleave, noisy_cases
from nightbench.experiments.sweep.lab import FINAL, SURVEY, BatchOver, SweepLab
from nightbench.experiments.sweep.narrowing import Narrowing
from nightbench.experiments.sweep.planning import check_request, plan_sweep
from nightbench.experiments.sweep.points import lacks_points, store_points
from nightbench.experiments.sweep.records import SweepRecords
from nightbench.findings.needed import cache_limit
from nightbench.harness.deadline import Deadline
from nightbench.measuring.continuing import EarlierSeries
from nightbench.measuring.jobs import Bench, alone_on_host
from nightbench.model.experiment import Case
from nightbench.model.sweep import Sweep, SweepProgress, SweepRequest
from nightbench.model.units import count
from nightbench.report.wording import some
from nightbench.settings.context import Context
from nightbench.store.index import load_history
from nightbench.suites.contract import IMPORTED_ENVIRONMENT

log = logging.getLogger(__name__)

_MOST_SKIPPED_AT_AN_END = 4


def sweep_batch(
    context: Context, request: SweepRequest, seconds: float, watch: Callable[[SweepProgress], None] = lambda _: None
) -> Sweep:
    """Go on with the sweep for about that long, and return it. It has finished if `finished` is set."""
    check_request(context.settings, request)
    context.store.objects.check()
    suite = context.settings.suite(request.suite)
    with alone_on_host(context, cache_limit(context)) as space:
        records, batch, memory = SweepRecords(context, request), Deadline(seconds), dict[str, str]()
        deadline = Deadline(suite.settings.timeout)
        bench = Bench(
            context, suite, request.preset, space, deadline, memory=memory, one_sample=True, subject_only=True
        )
        history = load_history(context.store, save=False)
        earlier = EarlierSeries(history, suite.name, records.testbed.name, suite.settings.rules)
        bench = replace(bench, newest=cache(bench.configured_subject), earlier=earlier)
        if imported := history.imported_environment(
            suite.name, records.testbed.name, bench.subjects.wanted_python or python_version()
        ):
            memory[IMPORTED_ENVIRONMENT] = imported
        if not (sweep := records.unfinished()):
            sweep = plan_sweep(bench, request, records.has)
            sweep = sweep.but(id=records.id, testbed=records.testbed.name, scope=records.scope)
            records.keep(sweep)
            first, last = sweep.revisions[0].name, sweep.revisions[-1].name
            log.info(
                "Sweeping %d of %s, from %s to %s",
                len(sweep.spread),
                count(len(sweep.revisions), "revision"),
                first,
                last,
            )
        if request.force:
            records.since = sweep.started
        with stored_logbook(context.store, records.rounds_folder, records.since) as logbook:
            lab = SweepLab(replace(bench, not_before=sweep.started), records, sweep, batch, logbook, watch)
            try:
                sweep = _to_the_end(lab)
            except BatchOver:
                return lab.sweep
        records.keep(sweep)
    return sweep


def _to_the_end(lab: SweepLab) -> Sweep:
    revisions, spread = lab.sweep.revisions, _surveyed(lab)
    apparent = claims(lab, spread, SURVEY)
    narrowing = Narrowing(lab, claimed=max(1, sum(map(len, apparent.values()))))
    steps = [step for pair, found in apparent.items() for step in narrowing.steps(*pair, found)]

    sides = {each.key for step in steps for each in (step.before, step.after)}
    chosen = sorted({*spread, *(place for place, each in enumerate(revisions) if each.key in sides)})
    chosen = [place for place in chosen if not lab.is_skipped(revisions[place])]
    lacking = [place for place in chosen if lacks_points(lab, revisions[place], (SURVEY, FINAL))]
    # Points that were measured at different times would carry the machine's drift into the graph.
    is_under_way = any(lab.records.stints(revisions[place], FINAL) for place in lacking)
    stage = SURVEY if set(lacking) <= set(spread) and not is_under_way else FINAL
    if stage == FINAL:
        log.info("Measuring the revisions of each step together with the others")
        interleave(lab, lacking, FINAL)
    for place in (place for place in lacking if not lab.is_skipped(revisions[place])):
        repeats = {case: values for (its, case), values in narrowing.repeats.items() if its == place}
        store_points(lab, revisions[place], stage, repeats)

    records = filter(None, map(lab.records.revision, revisions))
    return lab.sweep.but(
        finished=datetime.now(UTC),
        steps=tuple(steps),
        notes=(*narrowing.notes, *_on_noise(noisy_cases(lab, spread, SURVEY)), *_notes_on(lab, chosen)),
        measured=sum(any(each.started >= lab.sweep.started for each in record.stints) for record in records),
        placed=sum(not lab.is_skipped(revisions[place]) for place in chosen),
    )


def _surveyed(lab: SweepLab) -> list[int]:
    """Measure the spread. A skipped end of the range gives way to its neighbour, so that no step hides there."""
    places, last = list(lab.sweep.spread), len(lab.sweep.revisions) - 1
    interleave(lab, places, SURVEY)
    for inwards in (range(last + 1), range(last, -1, -1)):
        for place in inwards[:_MOST_SKIPPED_AT_AN_END]:
            if place not in places:
                interleave(lab, places := sorted([*places, place]), SURVEY)
            if not lab.is_skipped(lab.sweep.revisions[place]):
                break
    return places


def _on_noise(cases: list[Case]) -> list[str]:
    names = some([" ".join(each) for each in cases], 3)
    return [f"Noise could hide a step of {WORTH_NAMING:.0%} in {names}: sweep on a quieter machine."] if cases else []


def _notes_on(lab: SweepLab, places: list[int]) -> list[str]:
    notes = []
    for revision in (lab.sweep.revisions[place] for place in places):
        record = lab.records.revision(revision)
        if record and record.of_its_day:
            notes.append(f"{revision.name} has the dependencies of {revision.time:%Y-%m-%d}: today's would not do.")
        failed = [each for stint in lab.records.stints(revision, SURVEY)[:1] for each in stint.omissions if each.failed]
        if failed:
            more = f" (and {count(len(failed) - 1, 'other benchmark')})" if len(failed) > 1 else ""
            notes.append(f"{revision.name} lacks {failed[0].benchmark}{more}: {failed[0].reason}")
    return notes
