"""`nightbench list`"""

from typing import Annotated

import typer

from nightbench.cli.options import Only, PresetName, PresetOption
from nightbench.cli.terminal import say
from nightbench.model.errors import NightbenchError


def command(
    suite: Annotated[str | None, typer.Argument(help="By default, every suite that is enabled.")] = None,
    preset: PresetOption = PresetName.smoke,
    only: Only = None,
) -> None:
    """List the benchmarks, without timing them. These are the names that --only and rules match."""
    from nightbench.operations.listing import list_benchmarks
    from nightbench.operations.own_airflow import open_context

    context, faults = open_context(), []
    for name in [suite] if suite else context.settings.enabled:
        found = list_benchmarks(context, name, preset.value, only or ())
        if not suite:
            say(f"{name}:")
        for benchmark in found.names:
            say(benchmark if suite else f"  {benchmark}")
        faults += [f"{name}: {each}" for each in found.faults]
    if faults:
        raise NightbenchError("\n".join(faults))
