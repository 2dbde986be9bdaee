"""The one table that sets a finding's state, and the only ways to change it: add an event, or undo one."""

from collections.abc import Collection
from typing import Literal

from nightbench.model.finding import (
    Decision,
    Event,
    Explanation,
    Finding,
    Ledger,
    News,
    State,
    TakenBack,
    TimelineEntry,
)

Outcome = State | Literal["undecided"]
"""`undecided` is confirmed or suspected, as the evidence has it."""

_OPEN: tuple[State, ...] = ("suspected", "confirmed", "acknowledged", "muted")

TRANSITIONS: dict[Event, dict[State, Outcome]] = {
    "suspected": {"confirmed": "suspected"},  # a withdrawn finding that a later night shows again
    "confirmed": {"suspected": "confirmed", "acknowledged": "confirmed"},
    "worsened": {"acknowledged": "confirmed", "accepted": "confirmed"},
    "traced": {},
    "recovered": dict.fromkeys(_OPEN, "resolved"),
    "dismissed": dict.fromkeys(_OPEN, "resolved"),
    "merged": dict.fromkeys(_OPEN, "resolved"),
    "withdrawn": dict.fromkeys(_OPEN, "resolved"),
    "ack": dict.fromkeys(_OPEN, "acknowledged"),
    "mute": dict.fromkeys(_OPEN, "muted"),
    "accept": dict.fromkeys(_OPEN, "accepted"),
    "reopen": dict.fromkeys(("acknowledged", "muted", "accepted"), "undecided"),
}
"""By event: the state that it leads to from each state. A finding starts as suspected. Other pairs change nothing."""


def after(finding: Finding, event: Event, run: str, news: News | None = None, **more: object) -> Finding:
    entry = TimelineEntry.model_validate({"event": event, "run": run, "news": news, **more})
    return settled(finding.but(timeline=(*finding.timeline, entry), news=news or finding.news))


def undone(finding: Finding, events: Collection[Event], run: str | None = None) -> Finding:
    """The finding as if these events had not happened: in that run, or in any."""
    entries = (
        each.but(undone=True) if each.event in events and run in (None, each.run) else each for each in finding.timeline
    )
    return settled(finding.but(timeline=tuple(entries)))


def taken_back(finding: Finding, undo: Decision) -> Finding:
    """The finding as if the one decision that `undo` names had not been made."""
    for number, decision in finding.decided.items():
        if decision.id == undo.undoes:
            entries = list(finding.timeline)
            entries[number] = entries[number].but(undone=True, taken_back=TakenBack(decision=decision, undo=undo))
            others = tuple(each for each in finding.decisions if each != decision)
            return settled(finding.but(timeline=tuple(entries), decisions=others))
    return finding


def settled(finding: Finding) -> Finding:
    """Work out the state and the explanation from the timeline and the shifts."""
    shifts = sorted(finding.shifts, key=lambda shift: bool(shift.recovered))
    finding = finding.but(shifts=tuple(shifts), **dict(finding.timeline[shifts[0].entry].explanation or {}))
    state: State = "suspected"
    last_change = finding.timeline[0]
    for entry in finding.timeline:
        outcome = state if entry.undone else TRANSITIONS[entry.event].get(state, state)
        if outcome == "undecided":
            outcome = "confirmed" if finding.is_established else "suspected"
        state, last_change = outcome, entry if outcome != state else last_change
    finding = finding.but(state=state, remark=last_change.remark or finding.remark)
    return finding.but(closed=None if finding.is_open else last_change.run)


def with_timeline(finding: Finding, run: str) -> Finding:
    """Format 1 has no timelines, so make one that leads to the state that the finding had after that run."""
    if finding.timeline:
        return finding
    explanation = Explanation(**{name: getattr(finding, name) for name in Explanation.model_fields})
    events: list[Event] = ["confirmed" if finding.is_established else "suspected"]
    events += [event for each in finding.decisions for event in TRANSITIONS if event == each.action]
    if finding.news == "worsened" or (finding.state == "confirmed" and events[-1] == "ack"):
        events.append("worsened")
    entries = [
        TimelineEntry(event=event, run=run, undone=event == "mute" and finding.state == "confirmed") for event in events
    ]
    if finding.state == "resolved":
        ending: Event = "dismissed" if finding.unrecovered else "recovered"
        entries.append(TimelineEntry(event=ending, run=finding.closed or run, remark=finding.remark))
        explanation = explanation.but(remark="")
    elif finding.closed:
        entries[-1] = entries[-1].but(run=finding.closed)
    entries[0] = entries[0].but(run=finding.opened, explanation=explanation)
    newsworthy = -1 if finding.news in ("worsened", "resolved") else 0
    entries[newsworthy] = entries[newsworthy].but(run=run, news=finding.news) if finding.news else entries[newsworthy]
    return finding.but(timeline=tuple(entries))


def upgraded(ledger: Ledger) -> Ledger:
    return ledger.but(
        format=max(2, ledger.format), findings=tuple(with_timeline(each, ledger.run) for each in ledger.findings)
    )
