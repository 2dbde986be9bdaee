"""A row for each run and a column for each benchmark, as Apache Otava reads it; or a column of benchmarks' names."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from nightbench.model.measurement import Parameters
from nightbench.readers import limits, long_csv
from nightbench.readers.long_csv import direction, parameters_of
from nightbench.readers.numerals import holds_a_number, is_missing, number_reader
from nightbench.readers.reading import Hints, ParsedRun, Unreadable, known
from nightbench.readers.table import COMMIT_COLUMNS, NAME_COLUMNS, LazyRows, Row, Sheet, key_of
from nightbench.readers.units import Unit, unit_of

_LABELS = (*COMMIT_COLUMNS, "branch", "testbed", "version", "tag", "build", "build id", "build number", "run", "id")
"""Columns that are no benchmarks even when they hold only digits."""
_HEADING = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]+)[)\]]")
_MIDDLES = ("median", "mean", "average", "avg", "value", "result", "real time")
"""The best first."""
_SPREADS = re.compile(r"min|max|std ?(dev|err)?|sd|error|iqr|q[13]|count|n|iterations|rounds|runs|samples")


def read(table: Sheet, suite: str, hints: Hints) -> list[ParsedRun]:
    return list(runs(table, suite, hints))


def runs(table: Sheet, suite: str, hints: Hints) -> Iterator[ParsedRun]:
    apart = table.named(hints.parameter)
    taken = {*table.time_columns, *_LABELS, *apart, *table.named(hints.ignore)}
    measured, texts = _kinds_of_columns(table.rows, [key for key in table.headings if key not in taken])
    if not measured:
        raise Unreadable("none of its columns holds numbers" if table.rows else "it has a header but no rows")
    times = table.times(hints)
    limits.POINTS.check(len(times) * len(measured))
    if not (names := _column_of_names(table.rows, times, texts)):
        (limits.RUNS if table.time_columns else limits.ROWS_OF_A_RUN).check(len(times))
    cells = ((row.place(key), row[key]) for row in table.rows for key in measured if not is_missing(row[key]))
    number = number_reader(cells, table.delimiter, hints.decimal, "correct it, or leave its column out with --ignore")
    columns = {key: _benchmark(table.headings[key]) for key in measured}
    if names:
        yield from long_csv.runs(_as_long(table, names, columns), suite, hints)
        return
    metrics = {key: unit.metric(direction(name, hints, unit.name)) for key, (name, unit) in columns.items()}
    _check_that_rows_are_runs(table.rows, times, texts, apart)

    # Rows without times are samples of one run.
    by_run = ([row] for row in table.rows) if table.time_columns else iter([list(iter(table.rows))])
    for time, rows in zip(times, by_run, strict=False):
        versions = known(commit=rows[0].first(COMMIT_COLUMNS), version=rows[0].first(("version", "tag")))
        reading = ParsedRun(suite, time, rows[0]["testbed"], versions)
        for parameters, alike in _by_parameters(rows, apart):
            for key, (name, unit) in columns.items():
                if samples := [unit.convert(number(row[key])) for row in alike if not is_missing(row[key])]:
                    reading.add(name, metrics[key], samples, parameters)
        for key, (name, _) in columns.items() if not reading.measurements or not hints.timed else ():
            if all(is_missing(row[key]) for row in rows):
                reading.omit(name, "it has no value", failed=False)
        if texts:
            reading.note(f"Columns of text were left out: {', '.join(texts)}. --parameter makes series of one.")
        yield reading


def _kinds_of_columns(rows: Iterable[Row], keys: Sequence[str]) -> tuple[list[str], list[str]]:
    """The columns that hold a number somewhere, and those that hold only text."""
    no_number, filled = set(keys), set[str]()
    for row in rows:
        if not no_number:
            break
        filled |= {key for key in no_number - filled if not is_missing(row[key])}
        no_number = {key for key in no_number if not holds_a_number(row[key])}
    return [key for key in keys if key not in no_number], [key for key in keys if key in no_number and key in filled]


def _column_of_names(rows: Iterable[Row], times: Sequence[datetime | None], texts: Sequence[str]) -> str | None:
    """The column that names each row's benchmark, if rows of one time differ in it."""
    if not (key := next((key for key in NAME_COLUMNS if key in texts), None)):
        return None
    first: dict[datetime | None, str] = {}
    differs = (first.setdefault(time, row[key]) != row[key] for row, time in zip(rows, times, strict=True))
    return key if any(differs) else None


def _as_long(table: Sheet, names: str, columns: Mapping[str, tuple[str, Unit]]) -> Sheet:
    """A row for each figure. The median, or else the mean, is a benchmark's value; its spread is left out."""
    words = {key: key_of(name) for key, (name, _) in columns.items()}
    middle = next((key for word in _MIDDLES for key in columns if words[key] == word), None)
    others = [key for key in columns if words[key] not in _MIDDLES and not _SPREADS.fullmatch(words[key])]
    kept = [*filter(None, [middle]), *others] or list(columns)
    units = [key for key in ("unit", "units", "time unit") if key in table.headings]
    rest = {key: heading for key, heading in table.headings.items() if key not in (names, *columns, *units)}

    def cells(row: Row, key: str) -> dict[str, str]:
        metric = "" if key == middle or len(kept) == 1 else words[key]
        heading = _HEADING.fullmatch(table.headings[key])
        unit = heading[2] if heading and columns[key][1].name else columns[key][1].name or row.first(units)
        return {**row.cells, "benchmark": row[names], "metric": metric, "unit": unit, "value": row[key]}

    left_out = tuple(table.headings[key] for key in columns if key not in kept)
    headings = rest | {key: key for key in ("benchmark", "metric", "unit", "value")}
    rows = LazyRows(lambda: (Row(row.line, cells(row, key)) for row in table.rows for key in kept))
    return Sheet(headings, rows, table.delimiter, left_out)


def _by_parameters(rows: Sequence[Row], columns: Sequence[str]) -> list[tuple[Parameters, list[Row]]]:
    groups: dict[str, tuple[Parameters, list[Row]]] = {}
    for row in rows:
        parameters = parameters_of(row, columns)
        groups.setdefault(repr(parameters), (parameters, []))[1].append(row)
    return list(groups.values())


def _benchmark(heading: str) -> tuple[str, Unit]:
    """`Load (ms)` is the benchmark `load`; `rows/s` is its own unit, and `fib(20)` has none."""
    parts = _HEADING.fullmatch(heading) if len(heading) < 500 else None
    if parts and (unit := unit_of(parts[2])).is_known:
        return parts[1].lower(), unit if unit.name[0] == "B" else Unit(unit.name.lower(), unit.factor)
    if re.fullmatch(r"\w+/(s|sec)", heading.lower()):
        return heading.lower(), unit_of(heading.lower())
    return heading.lower(), Unit("")


def _check_that_rows_are_runs(
    rows: Sequence[Row], times: Sequence[datetime | None], texts: Sequence[str], apart: Sequence[str]
) -> None:
    """Refuse rows with the same time that differ in a text column: one series would mix different cases."""
    seen: dict[object, Row] = {}
    for row, time in zip(rows, times, strict=True):
        run = time, row.first(COMMIT_COLUMNS), *(row[key] for key in ("branch", "testbed", *apart))
        twin = seen.setdefault(run, Row(row.line, {key: row[key] for key in texts}))
        if key := next((key for key in texts if row[key] != twin[key]), None):
            remedy = f"give --parameter {key!r} to keep them apart, or --ignore {key!r}"
            raise Unreadable(f"lines {twin.line} and {row.line} have the same time and differ in {key!r}: {remedy}")
