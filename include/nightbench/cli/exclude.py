"""`nightbench exclude`"""

from typing import Annotated

import typer

from nightbench.cli.findings import record
from nightbench.cli.options import Who, Why
from nightbench.cli.terminal import say


def command(
    run: Annotated[str, typer.Argument(help="The run's id.")],
    why: Why = "",
    who: Who = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take an excluded run back in.")] = False,
) -> None:
    """Leave a run out of the history. Its results stay in the store."""
    record("include" if undo else "exclude", run, who, why)
    say(f"Run {run} is {'part of the history again' if undo else 'excluded from the history'}.")
