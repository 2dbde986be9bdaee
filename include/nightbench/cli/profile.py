"""`nightbench profile`"""

from pathlib import Path
from typing import Annotated

import typer

from nightbench.cli.options import Only, PresetName, PresetOption
from nightbench.cli.terminal import print_table, say

_FRAMES_SHOWN = 10


def command(
    suite: Annotated[str, typer.Argument(help="A suite or a variant, such as joblib.")],
    only: Only = None,
    memory: Annotated[bool, typer.Option("--memory", help="Show what it allocates, and not its time.")] = False,
    preset: PresetOption = PresetName.smoke,
    out: Annotated[Path | None, typer.Option(help="The folder for the flame graph.")] = None,
) -> None:
    """Draw a flame graph of one benchmark of today's subject. Nothing is stored or sent."""
    from nightbench.model.document import digest
    from nightbench.model.history import profile_name
    from nightbench.model.profile import own_time
    from nightbench.model.units import quantity
    from nightbench.operations.own_airflow import open_context
    from nightbench.operations.profiling import profile_benchmark
    from nightbench.report.flame import flame_graph

    context = open_context()
    (folder := (out or context.settings.home / "profiles").absolute()).mkdir(parents=True, exist_ok=True)
    for profile in profile_benchmark(context, suite, preset.value, only or (), memory):
        graph = folder / f"profile-{digest(profile.stacks)}.svg"
        graph.write_text(flame_graph(profile, profile_name(profile)), encoding="utf-8")
        graph.with_suffix(".folded").write_text(profile.folded(), encoding="utf-8")
        largest = sorted(own_time(profile).items(), key=lambda each: -each[1])[:_FRAMES_SHOWN]
        rows = ((frame, quantity(own, profile.unit), f"{own / profile.total:.1%}") for frame, own in largest)
        print_table(("frame", "its own", "share"), rows, profile_name(profile))
        say(f"Flame graph: {graph.as_uri()}")
