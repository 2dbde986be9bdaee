"""The findings after a night: a pure function of those before it and of the night's evidence."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from nightbench.findings.transitions import after, settled, undone, upgraded
from nightbench.model.finding import (
    Event,
    Finding,
    FollowUp,
    LateCause,
    Ledger,
    News,
    NightEvidence,
    Observation,
    Shift,
)
from nightbench.model.run import run_start

CLOSED_ARE_KEPT = timedelta(days=90)
_DISMISSED_ARE_KEPT = timedelta(days=3)


def is_provisional(finding: Finding) -> bool:
    """Whether it closes unless the next night that measures it shows it again: a suspicion, or a withdrawn finding."""
    return (finding.is_open and not finding.is_established) or finding.last_event == "withdrawn"


def apply_evidence(before: Ledger, evidence: NightEvidence) -> Ledger:
    run, anchors = evidence.run, dict(before.anchors)
    earlier = {each.id: each for each in upgraded(before).announced().findings if _is_kept(each, run)}
    follow_ups: dict[str, dict[str, FollowUp]] = defaultdict(dict)
    for each in evidence.follow_ups:
        follow_ups[each.finding][each.series] = each
        if (each.recovered or each.eased) and each.finding in earlier and earlier[each.finding].evidence != "limit":
            anchors[each.series] = each.eased[0] if each.eased else run

    findings = {key: _followed(finding, follow_ups[key], run) for key, finding in earlier.items()}
    for cause in evidence.late_causes:
        findings |= _traced(findings[cause.finding], cause, run) if cause.finding in findings else {}
    provisional = {key: finding for key, finding in findings.items() if is_provisional(finding)}
    holders: dict[str, str] = {}
    for seen in evidence.observations:
        series = {shift.series.id for shift in seen.shifts}
        holders |= dict.fromkeys(series if seen.kind == "regression" else (), seen.finding)
        if seen.explanation.is_established and seen.explanation.evidence != "limit":
            anchors |= {shift.series.id: shift.first_run for shift in seen.shifts}
        if seen.finding in provisional:
            findings[seen.finding] = _continued(provisional[seen.finding], seen, follow_ups[seen.finding], run)
        elif seen.finding in findings:
            findings[seen.finding] = _extended(findings[seen.finding], seen, run)
        else:
            findings[seen.finding] = _opened(seen, run, list(provisional.values()))

    for key in findings.keys() & provisional.keys() - {seen.finding for seen in evidence.observations}:
        findings[key] = _not_seen_again(findings[key], follow_ups[key], holders, run)
    for key, finding in findings.items():
        if finding.is_open and not finding.unrecovered:
            findings[key] = after(finding, "recovered", run, "resolved", remark="Back at its baseline.")
    return before.but(
        format=evidence.format,
        run=run,
        findings=tuple(sorted(findings.values(), key=lambda each: (not each.is_open, -each.worst.size, each.id))),
        anchors=anchors,
        references=before.references | evidence.references,
        cleared_at=before.cleared_at | dict.fromkeys(evidence.cleared, run),
        last_turns=before.last_turns | dict.fromkeys(evidence.turns, run),
        limits={key: limit for key, limit in (before.limits | evidence.limits).items() if limit is not None},
        coverage=evidence.coverage,
        undecided=evidence.undecided,
        analysed=evidence.analysed,
        dismissed=evidence.dismissed,
    )


def _is_kept(finding: Finding, run: str) -> bool:
    dismissed = finding.state == "resolved" and not finding.is_established and not finding.decisions
    return run_start(run) - run_start(finding.closed or run) < (_DISMISSED_ARE_KEPT if dismissed else CLOSED_ARE_KEPT)


def _followed(finding: Finding, follow_ups: dict[str, FollowUp], run: str) -> Finding:
    def moved(shift: Shift) -> Shift:
        if not (seen := follow_ups.get(shift.series.id)):
            return shift
        eased = seen.eased[1] if seen.eased else shift.eased
        return shift.but(latest=seen.latest, recovered=run if seen.recovered else None, eased=eased)

    return settled(finding.but(shifts=tuple(map(moved, finding.shifts)))) if follow_ups else finding


def _explained(finding: Finding, seen: Observation, run: str, event: Event, news: News | None) -> Finding:
    """Add the event, and make it the explanation of the observed shifts."""
    observed = {shift.series.id for shift in seen.shifts}
    entry = len(finding.timeline)
    shifts = (shift.but(entry=entry) if shift.series.id in observed else shift for shift in finding.shifts)
    return after(finding.but(shifts=tuple(shifts)), event, run, news, explanation=seen.explanation)


def _traced(finding: Finding, cause: LateCause, run: str) -> dict[str, Finding]:
    """The finding with the cause, or it without those series and a new one that has them. A culprit is told once."""
    entry = len(finding.timeline)
    own = [each.but(entry=entry, searched_from=None) for each in finding.shifts if each.series.id in cause.series]
    others = tuple(each for each in finding.shifts if each.series.id not in cause.series)
    is_told = not cause.split_as and not finding.worst.searched_from
    news: News | None = "traced" if cause.explanation.culprits and not is_told else None
    if not own:
        return {}
    if not (cause.split_as and others):
        shifts = (next((new for new in own if new.series.id == old.series.id), old) for old in finding.shifts)
        return {
            finding.id: after(finding.but(shifts=tuple(shifts)), "traced", run, news, explanation=cause.explanation)
        }
    timeline = tuple(each.but(news=None) for each in finding.timeline)
    split = finding.but(id=cause.split_as, shifts=tuple(own), timeline=timeline, news=None)
    return {
        finding.id: settled(finding.but(shifts=others)),
        split.id: after(split, "traced", run, news, explanation=cause.explanation),
    }


def _opened(seen: Observation, run: str, provisional: Sequence[Finding]) -> Finding:
    """One that splits off from a suspicion takes along the decisions about it."""
    finding = Finding(
        id=seen.finding, kind=seen.kind, state="suspected", evidence="none", opened=run, shifts=seen.shifts
    )
    series = {shift.series.id for shift in seen.shifts} if seen.kind == "regression" else set()
    for parent in provisional:
        if parent.decisions and any(shift.series.id in series for shift in parent.shifts):
            timeline = tuple(each.but(news=None) for each in parent.timeline)
            return _continued(parent.but(id=seen.finding, shifts=parent.shifts[:1], timeline=timeline), seen, None, run)
    if seen.explanation.is_established:
        return _explained(finding, seen, run, "confirmed", "new")
    return _explained(finding, seen, run, "suspected", None if seen.quiet else "suspected")


def _continued(finding: Finding, seen: Observation, measured: dict[str, FollowUp] | None, run: str) -> Finding:
    """A suspicion keeps the series that this night did not measure, until it is confirmed."""
    finding = undone(finding, ["withdrawn"])
    if seen.explanation.is_established:
        return _explained(finding.but(shifts=seen.shifts), seen, run, "confirmed", "new")
    known = {shift.series.id for shift in seen.shifts}.union(measured or ())
    waiting = [shift for shift in finding.shifts if measured is not None and shift.series.id not in known]
    return _explained(finding.but(shifts=(*seen.shifts, *waiting)), seen, run, "suspected", None)


def _extended(finding: Finding, seen: Observation, run: str) -> Finding:
    """A further slowdown of its own series is news. Other series join it quietly: their change took longer to show."""
    held = {shift.series.id: shift for shift in finding.shifts}
    if finding.kind != "regression" or not any(shift.series.id in held for shift in seen.shifts):
        lead = finding.timeline[finding.worst.entry]
        if seen.explanation.culprits and lead.explanation and not finding.culprits:
            learned = lead.but(explanation=seen.explanation.but(evidence=finding.evidence))
            finding = finding.but(timeline=tuple(learned if each is lead else each for each in finding.timeline))
        joining = (shift.but(entry=finding.worst.entry) for shift in seen.shifts if shift.series.id not in held)
        return settled(finding.but(shifts=(*finding.shifts, *joining)))
    worse = [
        new.but(baseline=old.baseline, good_run=old.good_run) if (old := held.pop(new.series.id, None)) else new
        for new in seen.shifts
    ]
    return _explained(finding.but(shifts=(*worse, *held.values())), seen, run, "worsened", "worsened")


def _not_seen_again(finding: Finding, measured: dict[str, FollowUp], holders: dict[str, str], run: str) -> Finding:
    if waiting := tuple(shift for shift in finding.shifts if shift.series.id not in measured):
        return settled(finding.but(shifts=waiting))
    if heir := next((holders[key] for key in measured if key in holders), None):
        return after(finding, "merged", run, remark=f"Now part of finding {heir}.")
    finding = finding.but(shifts=tuple(shift.but(recovered=run) for shift in finding.shifts))
    news: News | None = "resolved" if finding.is_open and any(each.news for each in finding.timeline) else None
    return after(finding, "dismissed", run, news, remark="The suspicion did not hold up.")
