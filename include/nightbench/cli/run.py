from typing import Annotated

import typer

from nightbench.cli.terminal import print_table, say


def command(suites: list[str], preset: str = "smoke", only: Annotated[list[str] | None, typer.Option()] = None) -> None:
    """Run a night for some suites, without Airflow."""
    from nightbench.night.begin import begin, plan_run
    from nightbench.night.context import Context
    from nightbench.night.measure import measure_suite

    context = Context.open()
    run = begin(context, plan_run(context, preset, suites, only=only or ()))
    for name in run.suites:
        result = measure_suite(context, run, name)
        for table in result.tables:
            print_table(table.columns, table.rows, table.title)
        say(
            f"{name}: {result.status} {result.reason or ''} {len(result.measurements)} {result.notes} {context.store.objects.location}/runs/{run.id}"
        )
