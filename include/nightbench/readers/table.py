"""A CSV as people save it: any delimiter, a title above the header, empty rows, padded cells."""

import csv
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

from nightbench.readers import files, limits
from nightbench.readers.dates import CLOCK, moments
from nightbench.readers.numerals import holds_a_number, is_a_number, is_missing
from nightbench.readers.reading import Hints, Unreadable, tidy

TIME_COLUMNS = ("timestamp", "datetime", "date time", "date", "time", "started", "created at")
"""In order of preference: beside a date, a column called time may well be a duration."""
NAME_COLUMNS = ("benchmark", "name", "test", "case", "command", "label", "scenario", "query", "operation")
COMMIT_COLUMNS = ("commit", "commit id", "commit hash", "commit sha", "git commit", "sha", "revision", "hash")

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """By the column's key."""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def place(self, column: str) -> str:
        return f"line {self.line}, column {column!r}"

    def first(self, columns: Iterable[str]) -> str:
        return next(filter(None, map(self.__getitem__, columns)), "")


class LazyRows(Sequence[Row]):
    """Rows that are parsed afresh for each loop over them: held all at once, they take 100 times a file's size."""

    def __init__(self, parse: Callable[[], Iterator[Row]]) -> None:
        self._parse = parse

    def __iter__(self) -> Iterator[Row]:
        return self._parse()

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: Any) -> Any:
        return list(iter(self))[index]


@dataclass(frozen=True)
class Sheet:
    headings: dict[str, str]
    """As they are written, by key."""
    rows: Sequence[Row]
    delimiter: str = ","
    left_out: tuple[str, ...] = ()
    """The headings of columns that it had, and that were dropped."""
    has_durations: bool = False
    """Whether its column `time` says how long something took, and not when."""

    @cached_property
    def time_columns(self) -> list[str]:
        """One column, or a date and a time of day, or none."""
        found = [name for name in TIME_COLUMNS if name in self.headings and not self.has_durations][:1]
        split = found == ["date"] and "time" in self.headings and any(CLOCK.match(row["time"]) for row in self.rows)
        return [*found, "time"] if split else found

    def times(self, hints: Hints) -> list[datetime | None]:
        """The time of each row."""
        return self.times_of(self.rows, hints)

    def times_of(self, rows: Iterable[Row], hints: Hints) -> list[datetime | None]:
        """The time of each of these rows, which must hold every time that the sheet does."""
        if not (columns := self.time_columns):
            if hints.timed:
                raise Unreadable("it has no column of times: name one `time` or `date`, or give --time")
            return [None for _ in rows]
        texts, places = [], dict[str, str]()
        for row in rows:
            texts.append(text := sys.intern(" ".join(map(row.__getitem__, columns)).strip()))
            if text not in places:
                places[text] = row.place(columns[0])
                limits.RUNS.check(len(places))
        found = moments(places, hints)
        return [found[text] for text in texts]

    def named(self, names: Iterable[str]) -> list[str]:
        """The keys of the given columns that this sheet has. The files of one import may have different columns."""
        return [key for key in map(key_of, names) if key in self.headings]


def key_of(heading: str) -> str:
    return " ".join(_plain(heading).lower().replace("_", " ").split())


def _plain(heading: str) -> str:
    """Without the full-width letters and brackets of East Asian keyboards."""
    return tidy(unicodedata.normalize("NFKC", heading))


def parse_table(text: str, hints: Hints) -> Sheet | None:
    """Parse CSV text, or return None if no line near the top looks like a header."""
    csv.field_size_limit(files.LARGEST_FILE)
    if not (found := _find_header(list(islice(_lines(text), _LINES_ABOVE_HEADER)), hints)):
        return None
    above, delimiter = found
    limits.POINTS.check(max(text.count("\n"), text.count("\r")) - above - 1)
    _, headings = next(_records(text, delimiter, above))
    keys = [key_of(heading) for heading in headings]
    if twice := next((key for key, times in Counter(keys).items() if key and times > 1), None):
        raise Unreadable(f"line {above + 1}: two columns are called {twice!r}")

    def rows() -> Iterator[Row]:
        for line, cells in _records(text, delimiter, above):
            remark = cells[0].startswith("#") and not any(cells[1:]) if cells else False
            if any(cells) and cells != headings and not remark:
                yield _row(line, keys, cells)

    named = {key: _plain(heading) for key, heading in zip(keys, headings, strict=True) if key}
    sheet = Sheet(named, LazyRows(rows), delimiter)
    return replace(sheet, has_durations=True) if not hints.timed and _has_durations(sheet, hints) else sheet


def _has_durations(sheet: Sheet, hints: Hints) -> bool:
    """Nanoseconds look like Unix times, but not like those of today."""
    if sheet.time_columns != ["time"]:
        return False
    cells = {row["time"]: "" for row in sheet.rows if not is_missing(row["time"])}
    if not any(map(is_a_number, cells)):
        return False
    try:
        newest = max(moments(cells, hints).values())
    except Unreadable:
        return True
    return hints.is_fresh and datetime.now(UTC) - newest > timedelta(days=2)


def _lines(text: str) -> Iterator[str]:
    """One at a time, with their ends. A StringIO would copy the text, at four bytes a character."""
    return (line[0] for line in _LINE.finditer(text))


def _row(line: int, keys: list[str], cells: list[str]) -> Row:
    if len(cells) == len(keys) and all(keys):
        return Row(line, dict(zip(keys, cells, strict=True)))
    # A first column without a heading is the row number that pandas and R write.
    if any(cell and (place >= len(keys) or not keys[place]) for place, cell in enumerate(cells) if place):
        remedy = "give the column a heading or, if a number holds the delimiter, quote it"
        raise Unreadable(f"line {line} has a cell that is below no heading: {remedy}")
    if len(cells) < len(keys) and any(keys[len(cells) :]):
        raise Unreadable(f"line {line} has {len(cells)} cells where the header has {len(keys)}: complete or remove it")
    return Row(line, dict(zip(keys, cells, strict=False)))


def _records(text: str, delimiter: str, above: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(islice(_lines(text), above, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"line {line} has a quote that is misplaced or never closed ({error})") from None


def _find_header(lines: list[str], hints: Hints) -> tuple[int, str] | None:
    """The number of lines above it, and the delimiter. Of several candidates the widest wins: a title is short."""
    candidates = []
    for above, line in enumerate(lines):
        for delimiter in filter(line.__contains__, _DELIMITERS):
            keys = set(map(key_of, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))) - {""}
            if {"benchmark", "value"} <= keys:
                return above, delimiter
            if len(keys) > 1 and keys.intersection(TIME_COLUMNS):
                candidates.append((-len(keys), above, delimiter))
    if candidates:
        return min(candidates)[1:]
    if found := next(_above_numbers(lines), None):
        return found
    first = next((above for above, line in enumerate(lines) if re.match(r'\s*"?[^\W\d]', line)), None)
    if hints.timed or first is None:
        return None
    delimiter = max(_DELIMITERS, key=lines[first].count)
    # The commas of a tool's own text, as in `join x 1,234,567 ops/sec`, make no header.
    return None if re.search(r"\d,\d{3}\b", lines[first]) else (first, delimiter)


def _above_numbers(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The lines of two or more words that have a row of the same width below them, with a number in it."""
    filled = [(above, line) for above, line in enumerate(lines) if line.strip(f"{_DELIMITERS} \r\n")]
    for (above, line), (_, below) in pairwise(filled):
        delimiter = max(_DELIMITERS, key=line.count)
        header, row = (next(csv.reader([each], delimiter=delimiter, skipinitialspace=True)) for each in (line, below))
        words = [cell for cell in header if cell.strip()]
        if (
            len(words) > 1
            and len(header) == len(row)
            and not any(map(holds_a_number, words))
            and any(map(holds_a_number, row))
        ):
            yield _above_names(lines, above, delimiter, row), delimiter


def _above_names(lines: list[str], found: int, delimiter: str, row: list[str]) -> int:
    """The line that heads the row's name. It may be above the one found: a row without a figure is all words."""
    for above in range(found, -1, -1):
        cells = next(csv.reader([lines[above]], delimiter=delimiter, skipinitialspace=True))
        if len(cells) != len(row):
            break
        if any(key_of(key) in NAME_COLUMNS and not holds_a_number(cell) for key, cell in zip(cells, row, strict=True)):
            return above
    return found
