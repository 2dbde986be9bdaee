"""`nightbench findings`, and the decisions about them."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from nightbench.cli.options import AsJson, Only, Who, Why, decider
from nightbench.cli.terminal import print_table, say
from nightbench.model.errors import InputError

if TYPE_CHECKING:
    from nightbench.model.finding import Triage

app = typer.Typer()

Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="The findings' ids, or the starts of them.")]
Suites = Annotated[
    list[str] | None, typer.Option("--suite", metavar="NAME", help="Findings in this suite; it repeats.")
]


@app.callback(invoke_without_command=True)
def show(
    invocation: typer.Context,
    as_json: AsJson = False,
    everything: Annotated[bool, typer.Option("--all", help="Also the other kinds, and what closed lately.")] = False,
    suites: Suites = None,
    only: Only = None,
) -> None:
    """List the open findings, or acknowledge, mute, accept or reopen some, or undo that."""
    if invocation.invoked_subcommand:
        if suites or only:
            raise InputError(f"Put --suite and --only after `{invocation.invoked_subcommand}`")
        return
    import json

    from nightbench.findings.replay import current_ledger
    from nightbench.findings.triage import matches
    from nightbench.operations.own_airflow import open_context
    from nightbench.report import wording

    listed = (each for each in current_ledger(open_context().store).findings if everything or each.is_open)
    findings = [each for each in listed if matches(each, suites or (), only or ())]
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in findings], indent=2))
    elif findings:
        rows = [
            (
                each.id,
                each.label,
                wording.title(each) + (f" and {len(others)} more" if (others := wording.others(each)) else ""),
                wording.values(each.worst),
                wording.when(each.opened),
                wording.details(each),
            )
            for each in findings
        ]
        print_table(("id", "state", "change", "values", "opened", "details"), rows)
    else:
        say("No finding matches." if suites or only else "No finding is open.")


@app.command("mute")
def mute_all(
    ids: Ids = None,
    until: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="By default, a week from today.")] = None,
    suites: Suites = None,
    only: Only = None,
    why: Why = "",
    who: Who = None,
) -> None:
    """Leave findings out of messages until a date."""
    day = (until or datetime.now(UTC) + timedelta(days=7)).date()
    triage("mute", f"Muted {{}} until {day}.", ids or (), suites or (), only or (), why, who, day)


def _command(action: "Triage", done: str) -> Callable[..., None]:
    def command(ids: Ids = None, suites: Suites = None, only: Only = None, why: Why = "", who: Who = None) -> None:
        triage(action, done, ids or (), suites or (), only or (), why, who)

    return command


COMMANDS: dict["Triage", tuple[str, str]] = {
    "ack": ("Say that someone is on it. It stays listed, and no longer makes a night regressed.", "Acknowledged {}."),
    "accept": ("Close findings, and take their levels as the new baselines.", "Accepted {} as the new baseline."),
    "reopen": ("End every acknowledgement, mute and acceptance of findings.", "Reopened {}."),
}
for name, (description, reply) in COMMANDS.items():
    app.command(name, help=description)(_command(name, reply))


@app.command("undo")
def undo_last(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The findings' ids, or the starts of them.")],
    who: Who = None,
) -> None:
    """Take back the last decision about findings, if it is yours. The one before it is in force again."""
    from nightbench.findings.replay import current_ledger
    from nightbench.findings.triage import last_decision, undo
    from nightbench.operations.own_airflow import open_context
    from nightbench.publishing.site import refresh_findings_page

    store = open_context().store
    ledger = current_ledger(store)
    for each in undo(store, [last_decision(ledger, start).id for start in ids], who=decider(who)):
        say(f"Undid the last decision about {each.about}.")
    refresh_findings_page(store)


def triage(
    action: "Triage",
    done: str,
    ids: Sequence[str],
    suites: Sequence[str],
    only: Sequence[str],
    why: str,
    who: str | None,
    until: date | None = None,
) -> None:
    """Decide about all the findings that are named or that match, or about none if one can't be."""
    from nightbench.findings.decisions import allows
    from nightbench.findings.replay import current_ledger
    from nightbench.findings.triage import decide_all, matches, named
    from nightbench.operations.own_airflow import open_context
    from nightbench.publishing.site import refresh_findings_page

    if bool(ids) == bool(suites or only):
        raise InputError("Give either the findings' ids, or --suite and --only to pick them; --only '*' picks all")
    store = open_context().store
    ledger = current_ledger(store)
    chosen = list({(found := named(ledger, start, action)).id: found for start in ids}.values())
    chosen = chosen or [each for each in ledger.findings if allows(each, action) and matches(each, suites, only)]
    if not chosen:
        raise InputError(f"No finding to {action} matches: `nightbench findings --all` lists them")
    for decision in decide_all(store, ledger, action, chosen, who=decider(who), why=why, until=until):
        say(done.format(decision.about))
    refresh_findings_page(store)
