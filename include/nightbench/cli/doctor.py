"""`nightbench doctor`"""

import typer

from nightbench.cli.terminal import say


def command() -> None:
    """Check what a night needs on this machine, and name the remedy for whatever is missing."""
    from nightbench.cli.own_airflow import OwnAirflow
    from nightbench.harness.processes import workspace
    from nightbench.night.context import Context
    from nightbench.night.doctor import diagnose
    from nightbench.settings import load_settings

    settings = load_settings()
    with workspace(settings.home) as space:
        airflow = OwnAirflow(space)
        states = set()
        for each in diagnose(Context.open(settings, airflow.connection), space, {"pool": airflow.check_pool}):
            say(f"{each.state:8}{each.name:13}{' '.join(each.text.split())}")
            states.add(each.state)
    raise typer.Exit(1 if "failed" in states else 0)
