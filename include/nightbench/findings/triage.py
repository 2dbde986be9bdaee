"""Records people's decisions. Each is an object of its own, so two people can decide at once."""

import uuid
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime
from fnmatch import fnmatchcase
from typing import Literal

from nightbench.findings.decisions import allows
from nightbench.findings.replay import current_ledger
from nightbench.model.errors import InputError
from nightbench.model.finding import Action, Decision, Finding, Ledger, Shift, Triage
from nightbench.store import keys
from nightbench.store.store import Store

LONGEST_REASON = 2000


def decide(store: Store, action: Action, about: str, *, who: str, why: str = "", until: date | None = None) -> Decision:
    """Record a decision about a finding, named by its id or the start of it, or about a run."""
    ledger = current_ledger(store)
    if action == "exclude" or action == "include":
        run = store.run(about).id
        shifts = _resting_on(store, ledger, run) if action == "exclude" else []
        return _record(store, ledger, action, run, shifts, who, why, None)
    return decide_all(store, ledger, action, [named(ledger, about, action)], who=who, why=why, until=until)[0]


def decide_all(
    store: Store, ledger: Ledger, action: Triage, findings: Sequence[Finding], *, who: str, why: str, until: date | None
) -> list[Decision]:
    if action == "mute" and (until is None or until <= datetime.now(UTC).date()):
        raise InputError("A mute needs a day in the future on which it ends")
    until = until if action == "mute" else None
    return [_record(store, ledger, action, each.id, each.shifts, who, why, until) for each in findings]


def decide_once(
    store: Store, action: Triage, ids: Sequence[str], *, who: str, why: str, until: date | None
) -> list[Decision]:
    """Decide about all these findings, or about none if one can't be. A request that is repeated records nothing."""
    ledger, asked = current_ledger(store), (action, who, why, until if action == "mute" else None)
    last = {each.id: each.decisions[-1] for each in ledger.findings if each.decisions and each.last_event == action}
    made = {
        key: each for key, each in last.items() if key in ids and (each.action, each.who, each.why, each.until) == asked
    }
    findings = {(found := named(ledger, start, action)).id: found for start in ids if start not in made}
    return [*made.values(), *decide_all(store, ledger, action, list(findings.values()), who=who, why=why, until=until)]


def undo(store: Store, ids: Sequence[str], *, who: str) -> list[Decision]:
    """Take back all these decisions, or none if one can't be. A request that is repeated records nothing."""
    ledger = current_ledger(store)
    entries = (entry for finding in ledger.findings for entry in finding.timeline)
    made = {back.decision.id: back.undo for entry in entries if (back := entry.taken_back) and back.undo.who == who}
    wanted = [_undoable(ledger, key, who) for key in dict.fromkeys(ids) if key not in made]
    made |= {each.id: _record(store, ledger, "undo", each.about, (), who, "", None, each.id) for each in wanted}
    return [made[key] for key in dict.fromkeys(ids)]


def _undoable(ledger: Ledger, key: str, who: str) -> Decision:
    """A decision is its author's to take back, for as long as it is the last word on each finding that it covers."""
    covered = [(finding, n) for finding in ledger.findings for n, each in finding.decided.items() if each.id == key]
    if not covered:
        raise InputError("Nothing was undone: that decision is not in force on any finding")
    for finding, number in covered:
        decision, last = finding.decided[number], finding.decided[max(finding.decided)]
        if decision.who != who:
            obstacle = f"the decision about finding {finding.id} was made by {decision.who}, who alone can undo it"
        elif last != decision:
            obstacle = f"{last.who} has decided about finding {finding.id} since"
        elif finding.state == "resolved":
            obstacle = f"finding {finding.id} has been resolved since"
        elif finding.timeline[number].undone:
            obstacle = f"the mute of finding {finding.id} has already ended"
        else:
            continue
        raise InputError(f"Nothing was undone: {obstacle}")
    return decision


def last_decision(ledger: Ledger, start: str) -> Decision:
    """The last decision about the one finding whose id starts so."""
    finding = _starting_with(ledger, start)
    if not finding.decided:
        raise InputError(f"Finding {finding.id} has no decision to undo")
    return finding.decided[max(finding.decided)]


def _starting_with(ledger: Ledger, start: str) -> Finding:
    found = [each for each in ledger.findings if start and each.id.startswith(start.lower())]
    if len(found) != 1:
        problem = "More than one finding starts with" if found else "There is no finding"
        raise InputError(f"{problem} {start!r}: `nightbench findings --all` lists them")
    return found[0]


def named(ledger: Ledger, start: str, action: Triage) -> Finding:
    """The one finding whose id starts so, which the action must apply to."""
    if allows(finding := _starting_with(ledger, start), action):
        return finding
    if finding.is_open:
        raise InputError(f"Finding {finding.id} is {finding.state} and not acknowledged, muted or accepted: it is open")
    closed = f"already {finding.state}" if finding.kind == "regression" else f"no regression ({finding.kind})"
    remedy = "; `nightbench findings reopen` opens it again" if finding.state == "accepted" else ""
    raise InputError(f"Finding {finding.id} is {closed}, so there is nothing to decide{remedy}")


def matches(finding: Finding, suites: Collection[str], globs: Sequence[str]) -> bool:
    """Whether any of its series is in one of the suites and matches one of the globs. Either may be empty."""
    return any(
        (not suites or series.suite in suites)
        and (not globs or any(series.benchmark == glob or fnmatchcase(series.benchmark, glob) for glob in globs))
        for series in (shift.series for shift in finding.unrecovered or finding.shifts)
    )


def _resting_on(store: Store, ledger: Ledger, run: str) -> list[Shift]:
    """The shifts that the history shows only with that run."""
    from nightbench.findings.recovery import unsupported
    from nightbench.store.index import load_history

    whole = load_history(store, save=False)
    history, measured = whole.until(ledger.run).without([*ledger.excluded, run]), set(whole.measured_in(run))
    shifts = (shift for finding in ledger.findings if finding.kind == "regression" for shift in finding.shifts)
    return [shift for shift in shifts if shift.series.id in measured and unsupported(shift, history)]


def _record(
    store: Store,
    ledger: Ledger,
    action: Action | Literal["undo"],
    about: str,
    shifts: Sequence[Shift],
    who: str,
    why: str,
    until: date | None,
    undoes: str | None = None,
) -> Decision:
    if len(why) > LONGEST_REASON:
        raise InputError(f"The reason is longer than {LONGEST_REASON:,} characters")
    now = datetime.now(UTC)
    decision = Decision(
        format=3 if undoes else 2,  # so that a release that knows no undo refuses it by name
        id=f"{now:%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:6]}",
        time=now,
        action=action,
        about=about,
        who=who,
        why=why,
        until=until,
        after=ledger.run,
        shifts={shift.series.id: shift.first_run for shift in shifts},
        undoes=undoes,
    )
    store.put(keys.decision(decision.id), decision)
    return decision
