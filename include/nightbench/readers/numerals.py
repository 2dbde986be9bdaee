"""Parses numbers in a CSV. All cells of a file must share one decimal mark, which decides what 1,234 means."""

import re
from collections.abc import Callable, Iterable

from nightbench.readers.reading import Decimal, Unreadable

MISSING = frozenset(("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"))

_MARKS: dict[Decimal, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
"""The decimal mark, and the one that groups thousands."""
_FORMS = {
    decimal: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '’_]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for decimal, (mark, group) in _MARKS.items()
}
_GROUPING = {decimal: re.compile(rf"[{group} '’_]") for decimal, (_, group) in _MARKS.items()}
_PLAIN = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2212": "-"})


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def holds_a_number(cell: str) -> bool:
    """Whether the cell is a number, even with a unit or symbol. Such a column is then refused, not ignored as text."""
    return bool(re.fullmatch(r"[^\w]{0,3}\d[\d\s.,'’_]*(?:[eE][+-]?\d+)?[^\d]{0,12}", cell[:100]))


def is_a_number(cell: str) -> bool:
    return any(_value(cell, each) is not None for each in _MARKS)


def _value(cell: str, decimal: Decimal) -> float | None:
    cell = (cell if cell.isascii() else cell.translate(_PLAIN)).removeprefix("'")
    if not _FORMS[decimal].fullmatch(cell):
        return None
    return float(_GROUPING[decimal].sub("", cell).replace(_MARKS[decimal][0], "."))


class Numerals:
    """Learns a file's decimal mark from its cells, one at a time."""

    def __init__(self, delimiter: str, decimal: Decimal | None, remedy: str) -> None:
        self._delimiter, self._remedy = delimiter, remedy
        self._possible = [decimal] if decimal else list(_MARKS)
        self._doubt = ""

    def see(self, place: str, cell: str) -> None:
        values = {each: value for each in self._possible if (value := _value(cell, each)) is not None}
        if not values:
            other = is_a_number(cell)
            cause = f"does not have the decimal {self._possible[0]} of the rest" if other else "is not a plain number"
            raise Unreadable(f"{place}: {cell[:80]!r} {cause}; {self._remedy}")
        self._possible = list(values)
        # Without semicolons between its cells, a file's 1.234 is what every program means by it.
        if not self._doubt and len(set(values.values())) > 1 and ("," in cell or self._delimiter == ";"):
            self._doubt = f"{place}: {cell!r} is ambiguous, and no other number settles it: give " + " or ".join(
                f"--decimal {each} ({value:g})" for each, value in values.items()
            )

    def reader(self) -> Callable[[str], float]:
        """A function that parses the cells that were seen."""
        if self._doubt and len(self._possible) > 1:
            raise Unreadable(self._doubt)
        return lambda cell: _value(cell, self._possible[0]) or 0.0


def number_reader(
    cells: Iterable[tuple[str, str]], delimiter: str, decimal: Decimal | None, remedy: str
) -> Callable[[str], float]:
    """A function that parses these cells, with the decimal mark that fits them all. Each is a (place, text) pair."""
    numerals = Numerals(delimiter, decimal, remedy)
    for place, cell in cells:
        numerals.see(place, cell)
    return numerals.reader()
