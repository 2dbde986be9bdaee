"""The few lines of diff that show what changed in one function."""

import re
from collections.abc import Callable, Collection, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from nightbench.harness.sources import FunctionChange, Placed
from nightbench.model.credentials import names_a_secret

MOST_LINES, LONGEST_LINE = 14, 160
_CONTEXT = 1
_NAMED_TEXT = re.compile(
    r"""\b(?P<name>\w{1,64})(?P<between>["']?(?::[^=\n"']{0,20})?[ :=]+[bru]?)(["'`])[^"'`]{6,}\3"""
)


class _Hunk(NamedTuple):
    line: int
    """The head's first changed one."""
    lines: list[str]

    def mentions(self, names: Collection[str]) -> bool:
        return any(word in names for each in self.lines if each[0] != " " for word in re.findall(r"\w+", each))


def short_diff(change: FunctionChange, callees: Collection[str], redact: Callable[[str], str]) -> tuple[int, str]:
    """The first changed line, and the diff. If it must be cut, the changes that name one of `callees` are kept."""
    hunks, room, kept = list(_hunks(change)), MOST_LINES, list[_Hunk]()
    for hunk in sorted(hunks, key=lambda each: not each.mentions(callees)):
        if len(hunk.lines) + 1 <= room or not kept:
            kept.append(hunk._replace(lines=_around_a_callee(hunk.lines, callees, room - 1)))
            room -= len(kept[-1].lines) + 1
    kept.sort()
    safe = {each: _safe(each[1:], redact) for hunk in kept for each in hunk.lines}
    indent = min((len(each) - len(each.lstrip()) for each in safe.values() if each), default=0)
    lines = [
        _cut(each)
        for hunk in kept
        for each in (f"@@ line {hunk.line}", *(line[0] + safe[line][indent:] for line in hunk.lines))
    ]
    if left_out := _changed_in(hunks) - _changed_in(kept):
        lines.append(f"@@ and {left_out} more changed")
    return kept[0].line if kept else min(change.head.definition.rows, default=0) + 1, "\n".join(lines)


def _hunks(change: FunctionChange) -> Iterator[_Hunk]:
    """Lines that hold only comments or docstrings are left out, and a changed comment is no change."""
    (old_rows, old_keys), (new_rows, new_keys) = _code(change.base), _code(change.head)
    old, new = (each.file.lines if each else [] for each in (change.base, change.head))
    for group in SequenceMatcher(None, old_keys, new_keys).get_grouped_opcodes(_CONTEXT):
        lines = []
        for kind, old_start, old_end, start, end in group:
            lines += [f"-{old[row]}" for row in old_rows[old_start:old_end] if kind != "equal"]
            lines += [(" " if kind == "equal" else "+") + new[row] for row in new_rows[start:end]]
        first = next(start for kind, _, _, start, _ in group if kind != "equal")
        yield _Hunk(new_rows[min(first, len(new_rows) - 1)] + 1 if new_rows else 1, lines)


def _code(placed: Placed | None) -> tuple[list[int], list[tuple[object, ...]]]:
    """The indexes of its lines, and what each is compared by."""
    if not placed:
        return [], []
    rows, lines, is_python = sorted(placed.definition.rows), placed.file.lines, placed.file.name.endswith(".py")
    indents = {row: len(lines[row]) - len(lines[row].lstrip()) if is_python else 0 for row in rows}
    return rows, [(indents[row], *placed.definition.rows[row]) for row in rows]


def _around_a_callee(lines: list[str], callees: Collection[str], most: int) -> list[str]:
    added = [place for place, each in enumerate(lines) if each[0] == "+"]
    place = next((each for each in added if _Hunk(0, [lines[each]]).mentions(callees)), added[0] if added else 0)
    start = max(0, min(place - most // 2, len(lines) - most))
    return lines[start : start + most]


def _changed_in(hunks: Collection[_Hunk]) -> int:
    return sum(line[0] != " " for hunk in hunks for line in hunk.lines)


def _safe(line: str, redact: Callable[[str], str]) -> str:
    """Without secrets, which a cut could halve, and without characters that steer a terminal or reorder text."""

    def masked(found: re.Match[str]) -> str:
        return (
            f"{found['name']}{found['between']}{found[3]}***{found[3]}" if names_a_secret(found["name"]) else found[0]
        )

    text = _NAMED_TEXT.sub(masked, redact(line)).rstrip().expandtabs(4)
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in text)


def _cut(line: str) -> str:
    return line if len(line) <= LONGEST_LINE else line[: LONGEST_LINE - 1] + "…"
