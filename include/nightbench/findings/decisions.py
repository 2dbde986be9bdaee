"""What people's decisions do to the findings."""

from collections.abc import Iterable
from datetime import date

from nightbench.findings.transitions import TRANSITIONS, after, taken_back, undone, upgraded
from nightbench.model.finding import Decision, Finding, Ledger, Triage


def apply_decisions(ledger: Ledger, decisions: Iterable[Decision], today: date) -> Ledger:
    """Apply them in the order in which they were made, and end the mutes that are over."""
    waiting, ledger = ledger.waiting, upgraded(ledger).but(waiting=())
    for decision in (*waiting, *sorted(decisions, key=lambda each: (each.position, each.id))):
        if decision.action == "exclude":
            ledger = _excluded(ledger, decision)
        elif decision.action == "include":
            ledger = _included(ledger, decision.about)
        elif decision.action == "undo":
            ledger = _undone(ledger, decision)
        else:
            # One that has been waiting must not catch some later finding in the same series.
            ledger = _triaged(ledger, decision, decision.action, by_id_alone=decision in waiting)
        ledger = ledger if decision in waiting else ledger.but(applied=(*ledger.applied, decision.id))
    return ledger.but(findings=tuple(_unmuted(finding, today) for finding in ledger.findings))


def allows(finding: Finding, action: Triage) -> bool:
    return finding.kind == "regression" and finding.state in TRANSITIONS[action]


def _triaged(ledger: Ledger, decision: Decision, action: Triage, by_id_alone: bool) -> Ledger:
    """If the night was analysed again since, the series that were decided about may now be in other findings."""
    decided = {} if by_id_alone else decision.shifts or {}
    others = [each for each in ledger.findings if allows(each, action)]
    covered = {each.id for each in ledger.findings if each.id == decision.about}
    covered |= {each.id for each in others if all(decided.get(s.series.id) == s.first_run for s in each.shifts)}
    covered = covered or {each.id for each in others if all(s.series.id in decided for s in each.shifts)}
    findings = (
        after(each.but(decisions=(*each.decisions, decision)), action, ledger.run) if each.id in covered else each
        for each in ledger.findings
    )
    return _with_findings(ledger, findings).but(waiting=ledger.waiting if covered else (*ledger.waiting, decision))


def _undone(ledger: Ledger, undo: Decision) -> Ledger:
    waiting = tuple(each for each in ledger.waiting if each.id != undo.undoes)
    return _with_findings(ledger, (taken_back(each, undo) for each in ledger.findings)).but(waiting=waiting)


def _with_findings(ledger: Ledger, decided: Iterable[Finding]) -> Ledger:
    """Replace the findings. An acceptance moves the anchors of its series, and they move back when it ends."""
    findings, anchors = [], dict(ledger.anchors)
    for before, finding in zip(ledger.findings, decided, strict=True):
        starts = {shift.series.id: shift.first_run for shift in finding.shifts}
        if before.is_open and finding.state == "accepted":
            moved = {key: run for key, run in starts.items() if run > anchors.get(key, "")}
            finding = finding.but(earlier_anchors={key: anchors.get(key, "") for key in moved})
            anchors |= moved
        elif before.state == "accepted" and finding.is_open:
            anchors |= {key: run for key, run in finding.earlier_anchors.items() if anchors.get(key) == starts.get(key)}
            finding = finding.but(earlier_anchors={})
        findings.append(finding)
    return ledger.but(findings=tuple(findings), anchors={key: run for key, run in anchors.items() if run})


def _excluded(ledger: Ledger, decision: Decision) -> Ledger:
    """Undo the recoveries that the run showed, and withdraw the findings that nothing else supports."""
    run, findings, anchors = decision.about, [], dict(ledger.anchors)
    for finding in ledger.findings:
        if back := [shift for shift in finding.shifts if shift.recovered == run]:
            anchors |= {shift.series.id: shift.first_run for shift in back if finding.is_established}
            shifts = (each.but(recovered=None, latest=each.level) if each in back else each for each in finding.shifts)
            finding = undone(finding.but(shifts=tuple(shifts), news=None), ["recovered", "dismissed"])
        if finding.is_open and _rests_on(finding, decision, ledger.run):
            anchors |= {shift.series.id: shift.good_run for shift in finding.shifts if finding.is_established}
            finding = finding.but(decisions=(*finding.decisions, decision), news=None)
            finding = after(finding, "withdrawn", ledger.run, remark=f"Withdrawn, because run {run} was excluded.")
        findings.append(finding)
    return ledger.but(findings=tuple(findings), anchors=anchors, excluded=tuple(sorted({*ledger.excluded, run})))


def _rests_on(finding: Finding, exclusion: Decision, newest: str) -> bool:
    """An experiment stands whatever became of the night."""
    if any(each.explanation and each.explanation.evidence == "experiment" for each in finding.timeline):
        return False
    if exclusion.shifts is None:  # format 1
        return all(exclusion.about in (shift.first_run, shift.good_run) for shift in finding.shifts)
    return all(
        exclusion.shifts.get(shift.series.id) == shift.first_run or shift.first_run == exclusion.about == newest
        for shift in finding.unrecovered
    )


def _included(ledger: Ledger, run: str) -> Ledger:
    findings, anchors = [], dict(ledger.anchors)
    for finding in ledger.findings:
        if finding.last_event == "withdrawn" and finding.decisions[-1].about == run:
            anchors |= {shift.series.id: shift.first_run for shift in finding.shifts if finding.is_established}
            finding = undone(finding.but(decisions=finding.decisions[:-1]), ["withdrawn"])
        findings.append(finding)
    excluded = tuple(each for each in ledger.excluded if each != run)
    return ledger.but(findings=tuple(findings), anchors=anchors, excluded=excluded)


def _unmuted(finding: Finding, today: date) -> Finding:
    ends = [each.until for each in finding.decisions if each.until]
    return undone(finding, ["mute"]) if ends and ends[-1] <= today else finding
