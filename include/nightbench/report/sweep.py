"""What a finished sweep found, as a table and as lines of text."""

from collections.abc import Iterator

from nightbench.model.result import Table
from nightbench.model.sweep import ConfirmedStep, Sweep
from nightbench.model.units import change, count, quantity
from nightbench.report.wording import one_line, some


def revision_of(step: ConfirmedStep) -> str:
    return (
        str(step.after) if step.among == 1 else f"one of {step.among} after {step.before.name}, up to {step.after.name}"
    )


def steps_table(sweep: Sweep) -> Table:
    rows = (
        (
            revision_of(step),
            f"{step.after.time:%Y-%m-%d}",
            each.benchmark,
            each.metric,
            quantity(each.base, each.unit),
            quantity(each.head, each.unit),
            change(each.ratio),
            each.verdict,
        )
        for step in sweep.steps
        for each in step.comparisons
    )
    columns = ("revision", "date", "benchmark", "metric", "before", "after", "change", "verdict")
    return Table(title="", columns=columns, rows=tuple(rows))


def notes_on(sweep: Sweep) -> Iterator[str]:
    for step in sweep.steps:
        if step.other_changes:
            yield f"Note: with {step.after.name} came {some([str(each) for each in step.other_changes], 4)}."
    yield from (f"Note: {one_line(note, 400)}" for note in sweep.notes)


def outcome(sweep: Sweep) -> str:
    stepping = count(len(sweep.steps), "revision")
    steps = sum(len(each.comparisons) for each in sweep.steps)
    found = f"{count(steps, 'step')} confirmed, at {stepping}" if sweep.steps else "No step confirmed"
    return (
        f"{found}. {sweep.placed} of {count(len(sweep.revisions), 'revision')} have points; "
        f"this sweep measured {sweep.measured}."
    )


def remarks(sweep: Sweep) -> Iterator[str]:
    yield from notes_on(sweep)
    for revision in sweep.revisions:
        if reason := sweep.skipped.get(revision.key):
            yield f"Skipped {revision}: {one_line(reason, 400)}"
    yield outcome(sweep)
