"""The steps that nights have established, and those that they only suspect."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from nightbench.model.experiment import Comparison, Experiment
from nightbench.model.finding import Explanation, Finding, FollowUp, Kind, Ledger, NightEvidence, Shift
from nightbench.model.history import History
from nightbench.model.step import NightSteps, SeriesStep, TracedStep
from nightbench.steps.causes import cause_of

Compared = Mapping[str, tuple[Comparison, Experiment]]
"""By series: the rounds against its reference that showed a change."""


def has_steps(evidence: NightEvidence) -> bool:
    """Whether the night's ledger and experiments are worth reading."""
    is_established = any(each.explanation.is_established for each in evidence.observations)
    return is_established or any(each.recovered or each.eased for each in evidence.follow_ups)


def established_steps(
    evidence: NightEvidence, ledger: Ledger, experiments: Sequence[Experiment], history: History
) -> Iterator[SeriesStep]:
    """`ledger` is from after that night."""
    compared = {
        each.series: (each.comparison, found)
        for found in sorted(experiments, key=lambda found: found.reference or "")
        if evidence.analysed.get(found.suite) == found.attempt and not found.checks_recovery
        for each in found.screened
        if each.comparison and each.outcome in ("worse", "better")
    }
    for seen in evidence.observations:
        for shift in seen.shifts if seen.explanation.evidence in ("history", "experiment") else ():
            step = _of_shift(shift, seen.explanation, seen.kind, seen.finding, evidence.run)
            # A further slowdown's shift is scaled to its finding's baseline. The step has what the rounds gave.
            rounds = compared.get(shift.series.id) if step.evidence == "experiment" else None
            yield step.but(before=rounds[0].base, after=rounds[0].head) if rounds else step
    shifts = {(each.id, s.series.id): (each, s) for each in ledger.findings for s in each.shifts}
    for each in (each for each in evidence.follow_ups if each.recovered or each.eased):
        if (held := shifts.get((each.finding, each.series))) and held[0].evidence != "limit":
            yield _recovery(held[1], each, evidence.run, compared, history)


def traced_steps(evidence: NightEvidence) -> Iterator[TracedStep]:
    for late in evidence.late_causes:
        cause, now_in = cause_of(late.explanation), late.split_as or late.finding
        yield from (TracedStep(series=each, finding=late.finding, now_in=now_in, cause=cause) for each in late.series)


def announced_steps(ledger: Ledger) -> Iterator[SeriesStep]:
    """For a night of format 1, which stored only its findings."""
    for finding in (each for each in ledger.findings if each.news == "new" and each.is_established):
        yield from (_of_shift(each, finding, finding.kind, finding.id, ledger.run) for each in finding.shifts)


def steps_in_force(nights: Mapping[str, NightSteps], ledger: Ledger) -> dict[str, list[SeriesStep]]:
    """By series, oldest first: what the nights found, less what exclusions took back, and then the suspects."""
    findings = {each.id: each for each in ledger.findings}
    found: dict[str, dict[tuple[str, bool], SeriesStep]] = {}
    for run, night in sorted(nights.items()):
        for traced in night.traced:
            own = found.get(traced.series, {})
            for key in [key for key, each in own.items() if each.finding == traced.finding and not each.is_recovery][
                -1:
            ]:
                own[key] = own[key].but(cause=traced.cause, finding=traced.now_in)
        for step in (each for each in night.steps if _stands(each, run, findings.get(each.finding or ""), ledger)):
            found.setdefault(step.series, {})[step.run, step.rises] = step
    for finding in (each for each in ledger.findings if not each.is_established and each.state != "resolved"):
        for shift in finding.unrecovered:
            step = _of_shift(shift, finding, finding.kind, finding.id, finding.opened).but(is_settled=False)
            found.setdefault(step.series, {}).setdefault((step.run, step.rises), step)
    return {series: [steps[key] for key in sorted(steps)] for series, steps in found.items()}


def _stands(step: SeriesStep, night: str, finding: Finding | None, ledger: Ledger) -> bool:
    """An experiment's finding stands whatever became of the night. Its recovery has to be shown again."""
    if step.is_recovery:
        return night not in ledger.excluded
    if step.evidence == "experiment":
        return True
    if finding:
        return not any(each.event == "withdrawn" and not each.undone for each in finding.timeline)
    return not any(step.since <= each <= night for each in ledger.excluded)


def _of_shift(shift: Shift, explanation: Explanation, kind: Kind, finding: str, night: str) -> SeriesStep:
    return SeriesStep(
        series=shift.series.id,
        since=shift.good_run,
        run=shift.first_run,
        before=shift.baseline,
        after=shift.level,
        cause=cause_of(explanation, kind),
        evidence="experiment" if explanation.evidence == "experiment" else "history",
        finding=finding,
        nights=(night,),
    )


def _recovery(shift: Shift, seen: FollowUp, night: str, compared: Compared, history: History) -> SeriesStep:
    """Without rounds, its figures only say how far to look: the points on its two sides replace them."""
    run, level = seen.eased or (night, seen.latest)
    step = SeriesStep(
        series=seen.series,
        since=shift.first_run,
        run=run,
        before=shift.level,
        after=level,
        evidence="history",
        is_recovery=True,
        finding=seen.finding,
        nights=(night,),
    )
    suite = shift.series.suite
    comparison, experiment = compared.get(seen.series, (None, None))
    since = experiment.reference if experiment else None
    base, head = (history.blocks.get((each or "", suite)) for each in (since, night))
    if not (comparison and experiment and base and head):
        return step
    culprits = tuple(each for each in experiment.improvements if comparison.case in each.cases)
    known = Explanation(
        evidence="experiment", culprits=culprits, changes=history.code_changes(base.origin, head.origin)
    )
    earlier = (each for each in history.tracks[seen.series].origins[::-1] if each.run <= night and each.is_night)
    alike = takewhile(lambda each: not history.code_changes(each, head.origin), earlier)
    return step.but(
        since=since,
        run=min((each.run for each in alike), default=night),
        before=comparison.base,
        after=comparison.head,
        cause=cause_of(known, "improvement"),
        evidence="experiment",
    )
