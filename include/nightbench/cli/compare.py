"""`nightbench compare`"""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightbench.cli.options import AsJson, Only, PresetName, PresetOption, seconds
from nightbench.cli.terminal import print_table, say
from nightbench.model.errors import REGRESSION, InputError, NightbenchError
from nightbench.model.units import count

if TYPE_CHECKING:
    from nightbench.model.experiment import Experiment
    from nightbench.model.lines import ChangedLines

log = logging.getLogger(__name__)

_SUITE = "A suite or a variant. Without it: this repository's benchmarks, in the working tree against HEAD."
_SUBJECT = "A requirement, git URL or local path; it repeats. Or the path of an interpreter."
_THE_SAME = "The same, for the side in question."
_INTERRUPTED = 130


def command(
    suite: Annotated[str | None, typer.Argument(help=_SUITE)] = None,
    base: Annotated[list[str] | None, typer.Option(metavar="REQ", help=_SUBJECT)] = None,
    head: Annotated[list[str] | None, typer.Option(metavar="REQ", help=_THE_SAME)] = None,
    shared: Annotated[list[str] | None, typer.Option("--with", metavar="REQ", help="A requirement of both.")] = None,
    only: Only = None,
    preset: PresetOption = PresetName.smoke,
    budget: Annotated[str | None, typer.Option(help="The time for rounds and bisection, such as 90s or 10m.")] = None,
    minimum_effect: Annotated[float | None, typer.Option(min=0.001, max=0.99, help="0.03 means 3%.")] = None,
    cause: Annotated[bool, typer.Option(help="Bisect and profile what is worse.")] = True,
    out: Annotated[Path | None, typer.Option(help="The folder for flame graphs.")] = None,
    as_json: AsJson = False,
    other: Annotated[str | None, typer.Argument(help="Another suite or variant, as the head.")] = None,
    base_ref: Annotated[str | None, typer.Option(metavar="REF", help="A branch, tag or commit, or WORKTREE.")] = None,
    head_ref: Annotated[str | None, typer.Option(metavar="REF", help=_THE_SAME)] = None,
    base_set: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A setting; it repeats.")] = None,
    head_set: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help=_THE_SAME)] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a comment for a pull request.")] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if anything is undecided or one-sided.")
    ] = False,
) -> None:
    """Compare two commits, subjects, settings or suites in paired rounds, and find the cause of a slowdown."""
    from nightbench.experiments.compare import Interrupted, compare
    from nightbench.harness.working_tree import WORKING_TREE
    from nightbench.operations.desk import suite_here
    from nightbench.operations.own_airflow import open_context
    from nightbench.report import comparison

    if as_json and markdown:
        raise InputError("Give --json or --markdown, not both")
    context, is_interrupted = None, False
    try:
        settings, name = (None, suite) if suite else suite_here(Path.cwd())
        if not suite:
            log.info("Ctrl-C ends the comparison, and prints what is known by then")
            base_ref, head_ref = base_ref or (None if base else "HEAD"), head_ref or (None if head else WORKING_TREE)
        context = open_context(settings)
        experiment = compare(
            context,
            name,
            base or (),
            head or (),
            other=other,
            shared=shared or (),
            base_ref=base_ref,
            head_ref=head_ref,
            base_set=base_set or (),
            head_set=head_set or (),
            preset=preset.value,
            only=only or (),
            budget=seconds("--budget", budget),
            minimum_effect=minimum_effect,
            find_cause=cause,
            is_named=bool(suite),
        )
    except Interrupted as interrupted:
        experiment, is_interrupted = interrupted.experiment, True
    except (NightbenchError, OSError) as error:
        if markdown:
            say(comparison.markdown_of_an_error(context.explain(error) if context else str(error)).rstrip())
        raise
    assert context
    graphs = _draw(experiment, out or context.settings.home / "comparisons")
    if as_json:
        _print_json(experiment, graphs)
    elif markdown:
        say(comparison.markdown(experiment).rstrip())
    else:
        _print(experiment, graphs, briefly=not suite)
    if is_interrupted:
        raise typer.Exit(_INTERRUPTED)
    _exit_by(experiment, strict)


def _exit_by(experiment: "Experiment", strict: bool) -> None:
    if failures := experiment.failures:
        name, reason = next(iter(failures.items()))
        more = f" (and {count(len(failures) - 1, 'other benchmark')})" if len(failures) > 1 else ""
        raise NightbenchError(f"{name} runs on the base and fails on the head{more}: {reason}")
    if experiment.worse:
        raise typer.Exit(REGRESSION)
    if strict and (undecided := [each for each in experiment.comparisons if not (each.is_change or each.is_cleared)]):
        raise NightbenchError(f"{count(len(undecided), 'comparison')} left undecided: raise --budget, or use --only")
    if strict and experiment.one_sided:
        raise NightbenchError(f"{count(len(experiment.one_sided), 'case')} ran on one side only, and so has no verdict")


def _draw(experiment: "Experiment", folder: Path) -> list[str]:
    from nightbench.report.flame import differential_flame_graph

    for pair in experiment.profiles:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / pair.file).write_text(differential_flame_graph(pair.base, pair.head, pair.title), encoding="utf-8")
    return [str(folder.absolute() / pair.file) for pair in experiment.profiles]


def _print_json(experiment: "Experiment", graphs: list[str]) -> None:
    from nightbench.model.profile import stage_changes

    stages = [each.model_dump() for pair in experiment.profiles for each in stage_changes(pair.base, pair.head)]
    fields = experiment.model_dump(mode="json", exclude={"profiles"})
    print(json.dumps(fields | {"flame_graphs": graphs, "stages": stages}, indent=2))


def _print(experiment: "Experiment", graphs: list[str], briefly: bool) -> None:
    """With `briefly`, the changes come last, next to their causes, and the same code is only counted."""
    from nightbench.report import comparison
    from nightbench.report.wording import some

    rows = list(experiment.comparisons)
    if briefly:
        rows = [each for each in rows if each.basis != "same code"]
        rows.sort(key=lambda each: (each.verdict == "worse", each.is_change))
    for table in [comparison.verdicts_table(rows)] if rows else []:
        print_table(table.columns, table.rows)
    for culprit in experiment.culprits:
        say(f"Cause{' of the failure' if culprit.breaks else ''}: {culprit}")
        if culprit.link:
            say(f"Commit: {culprit.link}")
        _print_lines(culprit.lines)
        for table in comparison.tables_of(culprit):
            print_table(table.columns, table.rows)
        say(f"Reproduce: {culprit.command}")
    _print_lines(comparison.lines_without_a_culprit(experiment))
    for table in comparison.tables_without_a_culprit(experiment):
        print_table(table.columns, table.rows)
    for graph in graphs:
        say(f"Flame graph: {Path(graph).as_uri()}")
    for note in (*comparison.caveats(experiment), *experiment.notes, *comparison.lacking_profiles(experiment)):
        say(f"Note: {note}")
    for reason, names in comparison.failures_by_reason(experiment).items():
        say(f"Failing on the head: {some(names)}: {reason}")
    say(f"Result: {comparison.headline(experiment)}.")


def _print_lines(found: "Sequence[ChangedLines]") -> None:
    from textwrap import indent

    from nightbench.report.lines import heading

    for each in found:
        say(f"\n{heading(each)}")
        say(indent("\n".join(filter(None, [each.link, each.diff])), "  "))
