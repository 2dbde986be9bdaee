"""Records people's decisions. Each is an object of its own, so two people can decide at once."""

import uuid
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime
from fnmatch import fnmatchcase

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


def named(ledger: Ledger, start: str, action: Triage) -> Finding:
    """The one finding whose id starts so, which the action must apply to."""
    found = [each for each in ledger.findings if start and each.id.startswith(start.lower())]
    if len(found) != 1:
        problem = "More than one finding starts with" if found else "There is no finding"
        raise InputError(f"{problem} {start!r}: `nightbench findings --all` lists them")
    if allows(finding := found[0], action):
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
    action: Action,
    about: str,
    shifts: Sequence[Shift],
    who: str,
    why: str,
    until: date | None,
) -> Decision:
    if len(why) > LONGEST_REASON:
        raise InputError(f"The reason is longer than {LONGEST_REASON:,} characters")
    now = datetime.now(UTC)
    decision = Decision(
        id=f"{now:%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:6]}",
        time=now,
        action=action,
        about=about,
        who=who,
        why=why,
        until=until,
        after=ledger.run,
        shifts={shift.series.id: shift.first_run for shift in shifts},
    )
    store.put(keys.decision(decision.id), decision)
    return decision
