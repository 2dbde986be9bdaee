"""`nightbench sweep`"""

from typing import TYPE_CHECKING, Annotated

import typer

from nightbench.cli.options import AsJson, Only, PresetName, PresetOption
from nightbench.cli.terminal import print_table, say

if TYPE_CHECKING:
    from nightbench.model.sweep import Sweep

_INTERRUPTED = 130


def command(
    suite: Annotated[str, typer.Argument(help="A suite or a variant, such as joblib.")],
    releases: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Such as 'joblib>=1.3', or '>=1.3' for the first package.")
    ] = None,
    commits: Annotated[
        str | None, typer.Option(metavar="A..B", help="The commits after A and up to B, along first parents.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="Measure N, evenly spread, and narrow where they differ.")
    ] = None,
    only: Only = None,
    preset: PresetOption = PresetName.smoke,
    force: Annotated[bool, typer.Option("--force", help="Measure again what earlier sweeps have measured.")] = False,
    as_json: AsJson = False,
) -> None:
    """Measure past releases or commits into the nightly's series, and list the steps. It announces nothing."""
    from nightbench.model.sweep import SweepRequest
    from nightbench.operations.own_airflow import open_context
    from nightbench.operations.sweep import graphs_address, page_address, whole_sweep

    context, globs = open_context(), tuple(sorted(set(only or ())))
    request = SweepRequest(
        suite=suite, releases=releases, commits=commits, steps=steps, only=globs, preset=preset.value, force=force
    )
    try:
        sweep = whole_sweep(context, request)
    except KeyboardInterrupt:
        typer.echo("Interrupted. The same command goes on from here.", err=True)
        raise typer.Exit(_INTERRUPTED) from None
    if as_json:
        print(sweep.model_dump_json(indent=2, exclude={"revisions", "spread"}))
        return
    print_steps(sweep)
    scheduled = context.settings.airflow.preset
    if request.preset == "smoke" != scheduled and context.settings.suite(suite).scales_with_preset:
        say(f"These are the smoke preset's series. For those of the scheduled nights, add --preset {scheduled}.")
    say(f"Report: {page_address(context, sweep)}")
    say(f"Graphs: {graphs_address(context, suite)}")


def print_steps(sweep: "Sweep") -> None:
    from nightbench.report.sweep import remarks, steps_table

    if (table := steps_table(sweep)).rows:
        print_table(table.columns, table.rows)
    for line in remarks(sweep):
        say(line)
