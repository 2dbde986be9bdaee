"""`nightbench trace`: the trace job on any files, with no store and no Airflow."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nightbench.model.errors import InputError

if TYPE_CHECKING:
    from nightbench.model.usage import Usage
    from nightbench.settings.context import Context

Engine = Annotated[Literal["duckdb", "spark"], typer.Option(help="Both give the same totals.")]
Memory = Annotated[str | None, typer.Option(metavar="SIZE", help="DuckDB's limit or Spark's heap, such as 8GB.")]
Scratch = Annotated[Path | None, typer.Option(metavar="DIR", help="Where to spill, and to keep work for a resume.")]
SkipBadRows = Annotated[bool, typer.Option("--skip-bad-rows", help="Count bad rows and go on, instead of failing.")]

_NO_LIMIT = 365 * 86400


def command(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, globs, folders, or s3:// and gs:// prefixes.")
    ],
    cluster: Annotated[str, typer.Option(metavar="NAME", help="Names the output files.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder or s3:// prefix for the output files.")],
    engine: Engine = "duckdb",
    window_end: Annotated[
        int | None, typer.Option(metavar="MICROS", help="When the window ends. By default, at the latest event.")
    ] = None,
    skip_bad_rows: SkipBadRows = False,
    memory: Memory = None,
    scratch: Scratch = None,
) -> None:
    """Add up the CPU and RAM that the tasks of a Google cluster trace requested, by how they ended."""
    from nightbench.cli.bar import bars_on_a_terminal
    from nightbench.cli.terminal import say
    from nightbench.harness.deadline import Deadline, graceful_termination
    from nightbench.operations.backfill import trace_job
    from nightbench.store.locations import open_objects
    from nightbench.suites.trace.outputs import output_files
    from nightbench.suites.trace.plan import Question

    context = open_context(memory, scratch, skip_bad_rows)
    job = trace_job(context, engine)
    locations = tuple(path if "://" in path else str(Path(path).expanduser().absolute()) for path in paths)
    question = Question(cluster, locations, window_end, job.settings.skip_bad_rows)
    shards = question.shards(job.files)
    destination = open_objects(out, context.s3)
    try:
        destination.check()
    except InputError as error:
        raise InputError(str(error).replace("The store", "The output folder").replace("`store`", "--out")) from error
    with graceful_termination(), bars_on_a_terminal():
        usage = job.run(question, shards, Deadline(_NO_LIMIT))
    files = output_files(usage)
    for name, content in files.items():
        destination.write(name, content)
    show(usage)
    say(f"Wrote {', '.join(files)} to {out}")


def open_context(memory: str | None, scratch: Path | None, skip_bad_rows: bool) -> "Context":
    """With the options laid over `[suites.trace]`."""
    from nightbench.settings import load_settings
    from nightbench.settings.context import Context
    from nightbench.suites.trace.settings import parse_memory

    try:
        given = {"memory": memory and parse_memory(memory), "scratch": scratch, "skip_bad_rows": skip_bad_rows}
    except ValueError as error:
        raise InputError(f"--memory: {error}") from error
    settings = load_settings()
    section = settings.suites["trace"].model_copy(update={key: value for key, value in given.items() if value})
    return Context.open(settings.model_copy(update={"suites": {**settings.suites, "trace": section}}))


def show(usage: "Usage") -> None:
    from nightbench.cli.terminal import plain, print_table
    from nightbench.suites.trace.outputs import table

    shown = table(usage)
    print_table(shown.columns, shown.rows, shown.title)
    for warning in usage.warnings:
        typer.echo(plain(f"Warning: {warning}"), err=True)
