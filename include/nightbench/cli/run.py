"""`nightbench run`"""

from typing import TYPE_CHECKING, Annotated

import typer

from nightbench.cli.options import Only, PresetName, PresetOption
from nightbench.cli.terminal import print_table, say
from nightbench.model.errors import NightbenchError
from nightbench.model.units import quantity

if TYPE_CHECKING:
    from nightbench.settings.context import Context


def command(
    suites: Annotated[
        list[str] | None, typer.Argument(metavar="[SUITE]...", help="By default, all that are enabled.")
    ] = None,
    preset: PresetOption = PresetName.smoke,
    only: Only = None,
    store: Annotated[bool, typer.Option(help="With --no-store, only measure: nothing is stored or sent.")] = True,
) -> None:
    """Run a night for some suites, without Airflow."""
    from nightbench.cli.night_output import finish
    from nightbench.model.result import Result
    from nightbench.night.begin import plan_run
    from nightbench.night.order import run_night
    from nightbench.operations.own_airflow import open_context

    def show_tables(result: Result) -> None:
        labels = f" [{', '.join(result.labels)}]" if result.labels else ""
        for table in result.tables:
            print_table(table.columns, table.rows, table.title + labels)

    context = open_context()
    if not store:
        for name in suites or context.settings.enabled:
            _try(context, name, preset, only or [])
        return
    finish(context, run_night(context, plan_run(context, preset.value, suites or None, only=only or ()), show_tables))


def _try(context: "Context", name: str, preset: PresetName, only: list[str]) -> None:
    from nightbench.measuring.trying import try_suite
    from nightbench.model.experiment import by_case
    from nightbench.model.measurement import Measurement

    events, failure = [], None
    try:
        for event in try_suite(context, name, preset.value, only):
            events.append(event)
    except NightbenchError as error:
        failure = type(error)(context.explain(error))
    if failure and not events:
        raise failure
    measured = by_case([each for each in events if isinstance(each, Measurement)])
    rows = [
        (
            *case,
            quantity(each.value, each.metric.unit),
            "–" if each.spread is None else f"±{each.spread:.1%}",
            each.target.label or "",
        )
        for case, each in measured.items()
    ]
    print_table(("benchmark", "metric", "median", "spread", "figures"), rows, name)
    omissions = [each for each in events if not isinstance(each, Measurement)]
    for each in omissions:
        say(f"{each.benchmark} {'failed' if each.failed else 'was skipped'}: {context.redact(each.reason)}")
    if failure:
        raise failure
    if not measured or any(each.failed for each in omissions):
        raise NightbenchError(f"{name} is incomplete" if measured else f"{name} measured nothing")
