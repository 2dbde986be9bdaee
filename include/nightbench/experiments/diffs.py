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


class _Line(NamedTuple):
    number: int
    """On the head. For a removed line, that of the next one."""
    sign: str
    text: str

    def names(self, callees: Collection[str]) -> bool:
        return self.sign != " " and any(word in callees for word in re.findall(r"\w+", self.text))


_Hunk = list[_Line]


def short_diff(change: FunctionChange, callees: Collection[str], redact: Callable[[str], str]) -> tuple[int, str]:
    """The first changed line, and the diff. If it must be cut, the changes that name one of `callees` are kept."""
    hunks, room, kept = list(_hunks(change)), MOST_LINES, list[_Hunk]()
    for hunk in sorted(hunks, key=lambda hunk: not any(each.names(callees) for each in hunk)):
        if len(hunk) + 1 <= room or not kept:
            kept.append([each._replace(text=_safe(each.text, redact)) for each in _cut_to(room - 1, hunk, callees)])
            room -= len(kept[-1]) + 1
    indent = min((_indent(each.text) for hunk in kept for each in hunk if each.text), default=0)
    lines = []
    for hunk in sorted(kept):
        lines += [f"@@ line {_changed([hunk])[0].number}", *(_cut(each.sign + each.text[indent:]) for each in hunk)]
    if left_out := len(_changed(hunks)) - len(_changed(kept)):
        lines.append(f"@@ and {left_out} more changed")
    first = min((each.number for each in _changed(kept)), default=min(change.head.definition.rows, default=0) + 1)
    return first, "\n".join(lines)


def _hunks(change: FunctionChange) -> Iterator[_Hunk]:
    """Lines that hold only comments or docstrings are left out, and a changed comment is no change."""
    (old_rows, old_keys), (new_rows, new_keys) = _code(change.base), _code(change.head)
    old, new = (each.file.lines if each else [] for each in (change.base, change.head))
    for group in SequenceMatcher(None, old_keys, new_keys).get_grouped_opcodes(_CONTEXT):
        hunk: _Hunk = []
        for kind, old_start, old_end, start, end in group:
            here = (new_rows[start:] or new_rows[-1:] or [0])[0] + 1
            hunk += [_Line(here, "-", old[row]) for row in old_rows[old_start:old_end] if kind != "equal"]
            hunk += [_Line(row + 1, " " if kind == "equal" else "+", new[row]) for row in new_rows[start:end]]
        yield hunk


def _code(placed: Placed | None) -> tuple[list[int], list[tuple[object, ...]]]:
    """The indexes of its lines, and what each is compared by."""
    if not placed:
        return [], []
    rows, lines, is_python = sorted(placed.definition.rows), placed.file.lines, placed.file.name.endswith(".py")
    indents = {row: _indent(lines[row]) if is_python else 0 for row in rows}
    return rows, [(indents[row], *placed.definition.rows[row]) for row in rows]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _cut_to(most: int, hunk: _Hunk, callees: Collection[str]) -> _Hunk:
    """Around the added line that names a callee, or else the first added one."""
    added = [place for place, each in enumerate(hunk) if each.sign == "+"]
    place = next((each for each in added if hunk[each].names(callees)), added[0] if added else 0)
    start = max(0, min(place - most // 2, len(hunk) - most))
    return hunk[start : start + most]


def _changed(hunks: Collection[_Hunk]) -> list[_Line]:
    return [each for hunk in hunks for each in hunk if each.sign != " "]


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
