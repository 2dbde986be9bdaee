"""`nightbench backfill`: the trace job for named clusters, without Airflow."""

from typing import Annotated

import typer

from nightbench.cli.trace import Engine, Memory, Scratch, SkipBadRows, open_context, show
from nightbench.model.errors import InputError, NightbenchError


def command(
    clusters: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="CLUSTER...",
            help="Names from the settings, a to h for Google's buckets, or synthetic-1 to synthetic-3 to try it out.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Run even those whose input is unchanged.")] = False,
    engine: Engine = "duckdb",
    skip_bad_rows: SkipBadRows = False,
    memory: Memory = None,
    scratch: Scratch = None,
) -> None:
    """Run the trace job for named clusters, store the results, and write the page that compares them."""
    from nightbench.cli.bar import bars_on_a_terminal
    from nightbench.cli.terminal import say
    from nightbench.operations.backfill import backfill_cluster, check_clusters
    from nightbench.publishing.messages import report_address
    from nightbench.store import keys
    from nightbench.suites.trace.backfill.results import write_comparison

    context = open_context(memory, scratch, skip_bad_rows)
    names = check_clusters(context.settings, clusters or ())
    context.store.objects.check()
    failed: dict[str, NightbenchError] = {}
    for name in names:
        try:
            with bars_on_a_terminal():
                outcome = backfill_cluster(context, name, force=force, engine=engine)
        except NightbenchError as error:
            failed[name] = error
            say(f"{name}: failed: {error}")
            continue
        say(f"{name}: {'unchanged, so skipped' if outcome.skipped else 'done'}")
        if not outcome.skipped:
            show(outcome.usage)
    say(f"Comparison: {report_address(context, write_comparison(context.store).removeprefix(keys.REPORTS))}")
    if failed:
        kind = InputError if all(isinstance(error, InputError) for error in failed.values()) else NightbenchError
        raise kind(f"No result for {', '.join(failed)}. Fix the cause and run it again, which skips the others")
