"""`nightbench prune`"""

import sys
from typing import Annotated

import typer

from nightbench.cli.options import seconds
from nightbench.cli.terminal import print_table, say
from nightbench.model.errors import NightbenchError
from nightbench.model.units import count, quantity


def command(
    older_than: Annotated[str | None, typer.Option(help="Such as 30d; by default, the [prune] settings.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Drop without asking.")] = False,
) -> None:
    """Show old artifacts, environments and builds, then drop them. Measurements and decisions always stay."""
    from nightbench.operations.own_airflow import open_context
    from nightbench.operations.prune import plan_prune, prune

    age, context = seconds("--older-than", older_than), open_context()
    ages = (context.settings.prune.artifacts, context.settings.prune.environments) if age is None else (age, age)
    plan = plan_prune(context, *ages)
    sizes = {
        f"{count(len(entries), 'artifact')} of run {run}": sum(entry.size for entry in entries)
        for run, entries in sorted(plan.objects.items())
    } | {str(folder): size for folder, size in plan.folders.items()}
    sizes |= (
        {count(len(plan.rounds), "log of rounds", "logs of rounds"): sum(e.size for e in plan.rounds)}
        if plan.rounds
        else {}
    )
    if not sizes:
        say("Nothing is old enough to drop, and the caches hold nothing beyond `prune.cache_size` that may go.")
        return
    print_table(("would drop", "size"), [(what, quantity(size, "B")) for what, size in sizes.items()])
    total = quantity(sum(sizes.values()), "B")
    if yes or (sys.stdin.isatty() and typer.confirm(f"Drop {total}?")):
        left = prune(context, plan)
        say(f"Dropped {quantity(sum(sizes.values()) - sum(plan.folders[each] for each in left), 'B')}.")
        if left:
            raise NightbenchError(
                f"{count(len(left), 'folder')} could not be dropped, such as {left[0]}: "
                "it is in use, or holds files that this user may not delete"
            )
    else:
        say(f"Nothing was dropped. With --yes, {total} would be.")
