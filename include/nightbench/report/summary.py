"""Builds a night's summary from what is stored about it."""

import statistics
from collections.abc import Iterator, Sequence

from nightbench.model.experiment import Experiment
from nightbench.model.finding import Finding, Ledger
from nightbench.model.history import History, Origin
from nightbench.model.measurement import Measurement
from nightbench.model.result import Result, Results
from nightbench.model.run import Run
from nightbench.model.series import SHORTEST_HISTORY, Series
from nightbench.model.subject import version_changes
from nightbench.model.summary import NightVerdict, Reach, Reading, Standing, SuiteSummary, Summary
from nightbench.report import wording

USUAL_RUNS = 10


def summarise(
    run: Run,
    results: Results,
    history: History,
    ledger: Ledger,
    problems: Sequence[str] = (),
    notes: Sequence[str] = (),
    experiments: Sequence[Experiment] = (),
) -> Summary:
    """`history` ends with this run."""
    findings = tuple(each for each in ledger.findings if each.is_open or each.news)
    standings: dict[str, Standing] = dict.fromkeys(ledger.undecided, "undecided")
    for each in sorted(findings, key=lambda each: each.is_open and each.is_established):
        standings |= {shift.series.id: standing for shift in each.unrecovered if (standing := _standing(each))}
    suites = {}
    for name in dict.fromkeys([*run.suites, *results.counted, *run.skipped]):
        if result := results.counted.get(name):
            own = [each for each in experiments if (each.suite, each.attempt) == (name, result.attempt)]
            suites[name] = _with_experiments(_suite(result, history, standings), own).but(
                coverage=ledger.coverage.get(name)
            )
        elif name in run.skipped:
            suites[name] = SuiteSummary(status="skipped", reason=run.skipped[name])
        else:
            absent = (
                "No result reached the store: its task never ran or was killed, or its worker still holds the result"
            )
            suites[name] = SuiteSummary(status="missing", reason=results.damaged.get(name, absent))

    summary = Summary(
        run=run.id,
        started=run.started,
        preset=run.preset,
        trigger=run.trigger,
        airflow=run.airflow,
        verdict="ok",
        suites=suites,
        findings=findings,
        dismissed=len(ledger.dismissed),
        problems=tuple(problems),
        notes=tuple(notes),
    )
    return _concluded(summary)


def for_owners(summary: Summary, suite: str) -> Summary:
    """The part of a summary that is about one suite."""
    parts = (each.but(shifts=tuple(s for s in each.shifts if s.series.suite == suite)) for each in summary.findings)
    findings = tuple(each for each in parts if each.shifts)
    return _concluded(summary.but(suites={suite: summary.suites[suite]}, findings=findings, dismissed=0, notes=()))


def _concluded(summary: Summary) -> Summary:
    verdict: NightVerdict = "ok"
    if summary.problems or any(each.went_wrong for each in summary.suites.values()):
        verdict = "failed"
    elif summary.unanswered:
        verdict = "regressed"
    summary = summary.but(verdict=verdict)
    return summary.but(headline=wording.headline(summary))


def _standing(finding: Finding) -> Standing | None:
    if finding.kind == "improvement":
        return "improved"
    if not finding.is_open:
        return None
    return "regressed" if finding.is_established else "suspected"


def _suite(result: Result, history: History, standings: dict[str, Standing]) -> SuiteSummary:
    earlier = [
        origin
        for origin in history.origins
        if origin.suite == result.suite and origin.run < result.run and origin.status != "failed" and origin.is_night
    ]
    is_new_testbed = earlier and all(origin.testbed != result.testbed.name for origin in earlier)
    comparable = earlier and result.measurements
    return SuiteSummary(
        status=result.status,
        reason=result.reason,
        labels=result.labels,
        notes=result.notes,
        warnings=result.warnings,
        omissions=result.omissions,
        frozen=result.circumstances.frozen,
        vanished=tuple(_vanished(result, earlier, history)),
        seconds=round((result.finished - result.started).total_seconds(), 1),
        testbed=result.testbed.name,
        earlier_testbed=earlier[-1].testbed if is_new_testbed else None,
        changes=version_changes(history.versions_of(earlier[-1]), result.subject.versions) if comparable else (),
        readings=tuple(_reading(each, result, history, standings) for each in result.measurements),
    )


def _with_experiments(suite: SuiteSummary, experiments: Sequence[Experiment]) -> SuiteSummary:
    if suite.status == "ok" and (difference := next((e.disagreement for e in experiments if e.disagreement), None)):
        suite = suite.but(status="failed", reason=difference)
    names = {each.series: each.benchmark for each in suite.readings}
    screened = (each for found in experiments if not found.checks_recovery for each in found.screened)
    known = [(names[e.series], e.is_reached) for e in screened if e.is_reached is not None and e.series in names]
    reach = Reach(benchmarks=tuple(sorted({name for name, reached in known if reached})), among=len(dict(known)))
    return suite.but(
        reach=reach if known and suite.changes else None,
        culprits=tuple(culprit for each in experiments for culprit in each.culprits if culprit.breaks),
        warnings=tuple(dict.fromkeys([*suite.warnings, *(line for each in experiments for line in each.warnings)])),
        lost_reference=any(found.outcome == "no base" for each in experiments for found in each.screened),
    )


def _vanished(result: Result, earlier: Sequence[Origin], history: History) -> Iterator[str]:
    """A line for each judged series that the last whole run measured and this one, also whole, did not."""
    scope = result.circumstances.scope, result.testbed.name, "ok"
    last = next(
        (each for each in reversed(earlier) if (each.circumstances.scope, each.testbed, each.status) == scope), None
    )
    if not last or not scope[0] or result.status != "ok":
        return
    tonight = {
        (series := Series.of(each, result.suite, result.testbed.name)).id: series for each in result.measurements
    }
    known = [f"{number:016x}" for number in history.blocks[last.run, last.suite].series.tolist()]
    new = {(each.benchmark, each.metric.name): each for each in map(tonight.__getitem__, tonight.keys() - known)}
    skipped = {each.benchmark: each.reason for each in result.omissions}
    added = sorted({name for name, _ in new} - {history.series[key].benchmark for key in known})
    for old in (history.series[key] for key in known if key not in tonight and history.series[key].metric.alerts):
        name, successor = f"{old.benchmark} {old.metric.name}", new.get((old.benchmark, old.metric.name))
        successor = successor or next((each for each in new.values() if each.benchmark == old.benchmark), None)
        if successor and successor.metric.unit != old.metric.unit:
            units = (each.metric.unit or "none" for each in (old, successor))
            yield f"{name} changed its unit from {' to '.join(units)}, so a new series starts"
        elif successor:
            yield f"{name} changed its metric, parameters, target or version, so a new series starts"
        elif old.benchmark in skipped:
            yield f"{name} is now skipped: {skipped[old.benchmark]}"
        else:
            yield f"{name} is no longer measured" + (f"; new tonight: {wording.some(added, 3)}" if added else "")


def _reading(found: Measurement, result: Result, history: History, standings: dict[str, Standing]) -> Reading:
    key = Series.of(found, result.suite, result.testbed.name).id
    values = track.values.tolist() if (track := history.tracks.get(key)) else []
    before = values[:-1] if track and track.origin(-1).run == result.run else values
    is_screened = result.circumstances.is_screened(found.benchmark) and len(values) > 1  # which needs no history
    standing: Standing = "steady" if is_screened or len(values) >= SHORTEST_HISTORY else "not enough history"
    is_judged = (found.metric.alerts or found.metric.limit is not None) and not found.repeated
    return Reading(
        series=key,
        benchmark=found.benchmark,
        metric=found.metric.name,
        unit=found.metric.unit,
        better=found.metric.better,
        target=found.target,
        value=found.value,
        spread=found.spread,
        samples=len(found.samples),
        usual=statistics.median(before[-USUAL_RUNS:]) if before else None,
        standing=standings.get(key, standing) if is_judged else "shown only",
    )
