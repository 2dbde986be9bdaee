"""`nightbench exclude`"""

from typing import Annotated

import typer

from nightbench.cli.options import Who, Why, decider
from nightbench.cli.terminal import say


def command(
    run: Annotated[str, typer.Argument(help="The run's id.")],
    why: Why = "",
    who: Who = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take an excluded run back in.")] = False,
) -> None:
    """Leave a run out of the history. Its results stay in the store."""
    from nightbench.findings.triage import decide
    from nightbench.operations.own_airflow import open_context
    from nightbench.publishing.site import write_site
    from nightbench.store.index import load_history

    store = open_context().store
    decide(store, "include" if undo else "exclude", run, who=decider(who), why=why)
    write_site(store, load_history(store))
    say(f"Run {run} is {'part of the history again' if undo else 'excluded from the history'}.")
