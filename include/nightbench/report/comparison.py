"""An experiment as tables, for the terminal and the pages, and as a comment on a pull request."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from nightbench.model.experiment import Comparison, Culprit, Experiment, OneSided, lines_of
from nightbench.model.lines import ChangedLines
from nightbench.model.profile import FrameGrowth, StageChange, grown_frames, stage_changes
from nightbench.model.result import Table
from nightbench.model.units import count, quantity
from nightbench.report.bounds import FOOTPRINT_MISSED, SAME_CODE, TOO_NOISY, change_of, interval_of, verdict_of
from nightbench.report.lines import IN_A_MESSAGE, growth, lead, place, what_it_lacks
from nightbench.report.wording import one_line, some

_MOST_ROWS = 100
"""In each table of a comment, which GitHub refuses above 65,536 characters."""
_LONGEST_ERROR = 6000
_ORDER = ("worse", "better", "same", "cleared", "inconclusive")
_STAGE_COLUMNS = {
    "seconds": ("task time", "s"),
    "gc_seconds": ("GC", "s"),
    "shuffled": ("shuffle", "B"),
    "spilled": ("spill", "B"),
}


def verdicts_table(comparisons: Iterable[Comparison]) -> Table:
    rows = (
        (
            each.benchmark,
            each.metric,
            quantity(each.base, each.unit),
            quantity(each.head, each.unit),
            change_of(each),
            interval_of(each),
            str(each.rounds),
            verdict_of(each),
        )
        for each in comparisons
    )
    columns = ("benchmark", "metric", "base", "head", "change", "interval", "rounds", "verdict")
    return Table(title="", columns=columns, rows=tuple(rows))


def in_a_line(found: Comparison) -> str:
    figures = f"{change_of(found)} ({interval_of(found)})"
    return f"{found.verdict.capitalize()}: {found.benchmark} {found.metric}, {figures}"


def failures_by_reason(experiment: Experiment) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, reason in experiment.failures.items():
        groups.setdefault(reason, []).append(name)
    return groups


def stages_table(stages: Sequence[StageChange]) -> Table:
    def row(stage: StageChange) -> Iterator[str]:
        yield from (stage.head.name, f"{stage.base.tasks:.0f} → {stage.head.tasks:.0f}")
        for key, (_, unit) in _STAGE_COLUMNS.items():
            yield " → ".join(quantity(getattr(side, key), unit) for side in (stage.base, stage.head))

    columns = ("Spark stage", "tasks", *(name for name, _ in _STAGE_COLUMNS.values()))
    return Table(title="", columns=columns, rows=tuple(tuple(row(each)) for each in stages))


def growth_tables(
    frames: Sequence[FrameGrowth],
    allocations: Sequence[FrameGrowth],
    stages: Sequence[StageChange],
    frames_unit: str = "s",
) -> Iterator[Table]:
    if stages:
        yield stages_table(stages)
    for what, grown, unit in (("frames", () if stages else frames, frames_unit), ("allocations", allocations, "B")):
        if grown:
            rows = ((each.frame, quantity(each.base, unit), quantity(each.head, unit)) for each in grown)
            yield Table(title="", columns=(f"{what} that grew most", "base", "head"), rows=tuple(rows))


def tables_of(culprit: Culprit) -> list[Table]:
    return list(growth_tables(culprit.frames, culprit.allocations, culprit.stages, culprit.frames_unit))


def tables_without_a_culprit(experiment: Experiment) -> Iterator[Table]:
    for pair in (each for each in experiment.profiles if not each.package):
        grown = grown_frames(pair.base, pair.head)
        frames, allocations = ((), grown) if pair.head.unit == "B" else (grown, ())
        yield from growth_tables(frames, allocations, stage_changes(pair.base, pair.head), pair.head.unit)


def lines_without_a_culprit(experiment: Experiment) -> tuple[ChangedLines, ...]:
    return lines_of(each for each in experiment.profiles if not each.package)


def lacking_profiles(experiment: Experiment) -> list[str]:
    """Why a slowdown has no flame graph, or no lines."""
    unprofiled = [f"There is no flame graph: {reason}." for reason in dict.fromkeys(experiment.unprofiled.values())]
    lacks = ((each.head.benchmark, what_it_lacks(each)) for each in experiment.profiles)
    return unprofiled + [f"{one_line(name, 120)}: {lack}" for name, lack in lacks if lack]


def caveats(experiment: Experiment) -> list[str]:
    """What the table does not show: the benchmarks that ran on one side only, and the remedy for noise."""
    groups: dict[tuple[str, bool, str], dict[str, None]] = {}
    for each in experiment.one_sided:
        groups.setdefault((each.side, each.is_new, each.reason or ""), {})[_case_name(experiment, each)] = None
    lines = []
    for (side, is_new, reason), names in sorted(groups.items()):
        since = f"Not compared, since {'it' if len(names) == 1 else 'they'} ran on the {side} only"
        why = f" The {'base' if side == 'head' else 'head'} says: {one_line(reason, 300)}" if reason else ""
        lines.append(f"{'New, and not compared' if is_new else since}: {some(list(names), 10)}.{why}")
    if missed := {one_line(each.benchmark, 120): None for each in experiment.comparisons if each.footprint_missed}:
        lines.append(f"{some(list(missed))}: {FOOTPRINT_MISSED}")
    if noisy := sum(each.is_too_noisy for each in experiment.comparisons):
        lines.append(f"{count(noisy, 'comparison is', 'comparisons are')} too noisy to tell. {TOO_NOISY}.")
    return lines


def _case_name(experiment: Experiment, case: OneSided) -> str:
    has_others = any(each.benchmark == case.benchmark for each in experiment.comparisons)
    return one_line(f"{case.benchmark} {case.metric}" if has_others else case.benchmark, 120)


def markdown(experiment: Experiment) -> str:
    """What changed comes first, and the rest is folded away. Whatever came from outside stands in code spans."""
    changed = sorted(
        (each for each in experiment.comparisons if each.is_change),
        key=lambda each: (each.verdict != "worse", -each.size),
    )
    rest = [each for each in experiment.comparisons if not each.is_change]
    suites = " against ".join(map(_code, filter(None, [experiment.suite, experiment.base_suite])))
    blocks = [f"### Benchmarks of {suites}: {headline(experiment)}"]
    for reason, names in list(failures_by_reason(experiment).items())[:10]:
        fail = "runs on the base and fails" if len(names) == 1 else "run on the base and fail"
        blocks.append(f"{some(list(map(_code, names)))} {fail} on the head: {_code(reason, 600)}")
    blocks += [_table(verdicts_table(changed), 2)] if changed else []
    for number, culprit in enumerate(experiment.culprits[:10]):
        link = f" ([the commit]({culprit.link}))" if culprit.link else ""
        explained = some([_code(name) for name in dict.fromkeys(name for name, _ in culprit.cases)])
        blocks.append(f"**Cause** for {explained}: {_code(str(culprit), 400)}{link}")
        blocks += map(_lines, culprit.lines[: IN_A_MESSAGE if number < IN_A_MESSAGE else 1])
        blocks += [_folded(table.columns[0].capitalize(), _table(table)) for table in tables_of(culprit)]
        blocks.append(f"Reproduce: {_code(culprit.command, 2000)}")
    blocks += map(_lines, lines_without_a_culprit(experiment)[:IN_A_MESSAGE])
    blocks += [_folded(table.columns[0].capitalize(), _table(table)) for table in tables_without_a_culprit(experiment)]
    blocks += [_folded(count(len(rest), "other comparison"), _table(verdicts_table(rest), 2))] if rest else []
    if notes := [*caveats(experiment), *experiment.notes, *lacking_profiles(experiment)][:10]:
        blocks.append("\n".join(f"- Note: {_code(note, 400)}" for note in notes))
    return "\n\n".join(blocks) + "\n"


def markdown_of_an_error(reason: str) -> str:
    """The comment for a comparison that could not be made."""
    reason = reason if len(reason) <= _LONGEST_ERROR else f"{reason[:_LONGEST_ERROR]}…"
    fence = _fence(reason, 3)
    return f"### Benchmarks: nothing could be compared\n\n{fence}text\n{reason}\n{fence}\n"


def _lines(lines: ChangedLines) -> str:
    where = f"[{_code(place(lines))}]({lines.link})" if lines.link else _code(place(lines))
    fence = _fence(lines.diff, 3)
    return f"{lead(lines)} {_code(lines.function)} in {where}, {growth(lines)}\n\n{fence}diff\n{lines.diff}\n{fence}"


def _fence(text: str, least: int = 1) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def tally(comparisons: Iterable[Comparison]) -> str:
    verdicts = Counter(map(verdict_of, sorted(comparisons, key=lambda each: _ORDER.index(each.verdict))))
    words = {"same": "the same", SAME_CODE: "with no changed code", "can't tell yet": "undecided"}
    return ", ".join(f"{n} {'with ' * each.startswith('no ')}{words.get(each, each)}" for each, n in verdicts.items())


def headline(experiment: Experiment) -> str:
    failing, one_sided = len(experiment.failures), len(experiment.one_sided)
    parts = [
        failing and f"{failing} failing",
        tally(experiment.comparisons),
        one_sided and f"{one_sided} on one side only",
    ]
    return ", ".join(str(each) for each in parts if each)


def _code(text: str, longest: int = 120) -> str:
    text = re.sub(
        r"[\x00-\x1f\x7f-\x9f]", "?", text if text.isprintable() and len(text) <= longest else one_line(text, longest)
    )
    return f"{_fence(text)} {text} {_fence(text)}" if "`" in text else f"`{text}`"


def _table(table: Table, texts: int = 1) -> str:
    """The first `texts` columns hold names. In the others, only a unit can have come from outside."""

    def cell(text: str, column: int) -> str:
        is_plain = column >= texts and re.fullmatch(r"[\w .,'%×→−–+/µ-]*", text)
        return text if is_plain else _code(text).replace("|", "\\|")

    rows = [[cell(text, column) for column, text in enumerate(row)] for row in table.rows[:_MOST_ROWS]]
    rule = ["---" if column < texts else "--:" for column in range(len(table.columns))]
    more = f"\n\nAnd {len(table.rows) - _MOST_ROWS} more." if len(table.rows) > _MOST_ROWS else ""
    return "\n".join(f"| {' | '.join(row)} |" for row in (table.columns, rule, *rows)) + more


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"
