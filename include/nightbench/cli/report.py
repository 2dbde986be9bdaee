"""`nightbench report`"""

from typing import Annotated

import typer

from nightbench.cli.terminal import say
from nightbench.model.errors import InputError


def command(
    run: Annotated[str | None, typer.Argument(help="A run's id; by default, the newest night.")] = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="First read every result into the history anew.")] = False,
) -> None:
    """Write a run's report again, from the store alone. It never measures or sends."""
    from nightbench.cli.night_output import print_night
    from nightbench.night.report import write_report
    from nightbench.operations.own_airflow import open_context
    from nightbench.publishing.messages import report_address
    from nightbench.publishing.site import write_site
    from nightbench.store.index import load_history

    context = open_context()
    store = context.store
    history = load_history(store, rebuild=rebuild)
    newest_first = sorted(set(store.past_run_ids()) - history.filled_in, reverse=True)
    run = run or next((each for each in newest_first if not store.run(each).never_began), None)
    if run and (record := store.run(run)).trigger not in ("import", "sweep"):
        print_night(context, write_report(context, record, every_series=True))
    elif history.tracks:
        write_site(store, history)
        say(f"Report: {report_address(context, 'series/index.html')}")
    else:
        raise InputError(
            f"{store.objects.location} holds no run yet: start one with `nightbench nightly`, or import results"
        )
