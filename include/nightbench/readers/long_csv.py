"""A row for each point: the form that `nightbench export` writes."""

import heapq
import math
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from nightbench.model.measurement import Direction, Measurement, Parameters
from nightbench.model.series import series_id
from nightbench.readers import limits
from nightbench.readers.documents import Number, parse_json
from nightbench.readers.numerals import Numerals, is_missing
from nightbench.readers.on_disk import DiskGroups, disk_list
from nightbench.readers.reading import Hints, ParsedRun, Unreadable, checked, known, tidy
from nightbench.readers.table import COMMIT_COLUMNS, Row, Sheet
from nightbench.readers.units import Unit, unit_of

COLUMNS = (
    *("run", "time", "suite", "benchmark", "metric", "unit", "value", "q1", "q3", "better", "alerts", "resolution"),
    *("parameters", "workload_version", "testbed", "target", "label", "series", "commit", "versions"),
)

Cells = tuple[str | None, ...]

_OF_A_SERIES = (
    *("benchmark", "metric", "unit", "better", "alerts", "resolution", "parameters", "workload_version", "target"),
    *("label", "branch"),
)
_FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]")
_JSON_COLUMNS: dict[str, TypeAdapter[Any]] = {
    "parameters": TypeAdapter(Parameters),
    "versions": TypeAdapter(dict[str, str]),
    "samples": TypeAdapter(list[Number]),
}
_MAIN_BRANCHES = ("", "main", "master", "trunk")
_ROUNDING = 0.01
"""A spreadsheet saves a value with the digits that it shows."""


def guarded(text: str) -> str:
    """With an apostrophe before whatever a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def direction(benchmark: str, hints: Hints, unit: str = "", metric: str = "") -> Direction | None:
    return hints.direction(unit, benchmark, metric)


def parameters_of(row: Row, columns: Sequence[str]) -> Parameters:
    """The row's values in these columns, plus its branch unless that is the main one."""
    branch: Parameters = {} if row["branch"] in _MAIN_BRANCHES else {"branch": row["branch"]}
    return branch | {key: row[key] for key in columns}


def recognises(table: Sheet) -> bool:
    return {"benchmark", "value"} <= table.headings.keys()


def read(table: Sheet, suite: str, hints: Hints) -> list[ParsedRun]:
    return list(runs(table, suite, hints))


def runs(table: Sheet, suite: str, hints: Hints) -> Iterator[ParsedRun]:
    """The rows are gone through once, and sorted into their runs on disk: a file may list them by benchmark."""
    numerals = Numerals(table.delimiter, hints.decimal, "correct it, or empty the cell")
    numeric = table.named(["value", "resolution"])
    of_a_run = [*table.named(["run", "suite", "testbed", *COMMIT_COLUMNS]), *table.time_columns]
    with disk_list() as chunks:
        groups, firsts, sizes = DiskGroups[Cells, Row](chunks), dict[Cells, Row](), Counter[Cells]()
        for row in table.rows:
            for column in numeric:
                if not is_missing(row[column]):
                    numerals.see(row.place(column), row[column])
            key = tuple(map(row.cells.get, of_a_run))
            groups.add(key, row)
            sizes[key] += 1
            limits.ROWS_OF_A_RUN.check(sizes[key])
            if key not in firsts:
                firsts[key] = Row(row.line, {column: row[column] for column in of_a_run})
                limits.RUNS.check(len(firsts))
        points = _Points(table, numerals.reader(), hints)
        spellings: dict[tuple[str, str, str, str, datetime | None], list[Cells]] = {}
        for (key, row), time in zip(firsts.items(), table.times_of(firsts.values(), hints), strict=True):
            run, name, testbed = (unguarded(row[column]) for column in ("run", "suite", "testbed"))
            commit = unguarded(row.first(COMMIT_COLUMNS))
            spellings.setdefault((run, name or suite, testbed, commit, time), []).append(key)
        for (run, name, testbed, commit, time), keys in spellings.items():
            reading = ParsedRun(name, time, testbed, known(commit=commit), run)
            points.fill(reading, heapq.merge(*map(groups.group, keys), key=lambda row: row.line))
            yield reading


class _Points:
    """Turns rows into measurements. What describes a series is parsed once, however many runs it has."""

    def __init__(self, table: Sheet, number: Callable[[str], float], hints: Hints) -> None:
        self._number, self._hints, self._left_out = number, hints, table.left_out
        self._apart = table.named(hints.parameter)
        expected = {*table.named([*COLUMNS, *COMMIT_COLUMNS, "branch", "samples", *hints.ignore]), *table.time_columns}
        if table.has_durations and "time" not in table.named(hints.ignore):
            expected.discard("time")
        self._unknown = [key for key in table.headings if key not in expected and key not in self._apart]
        self._describing = [*table.named(_OF_A_SERIES), *self._apart]
        self._described: dict[Cells, tuple[Measurement, Unit, object]] = {}
        self._shared = cache(lambda part: part)

    def fill(self, reading: ParsedRun, rows: Iterable[Row]) -> None:
        """Give a run its rows. Those of one series become its samples, unless they differ in an unknown column."""
        pools: dict[object, tuple[Row, Measurement, list[float]]] = {}
        empty, stated = dict[str, None](), None
        for row in rows:
            stated = _json(row, "versions") if stated is None else stated
            if is_missing(row["value"]):
                empty[row["benchmark"]] = None
                continue
            described, unit, series = self._description(row)
            twin, _, samples = pools.setdefault(series, (row, described, []))
            for key in self._unknown:
                if row[key] != twin[key]:
                    remedy = f"give --parameter {key!r} to keep them apart, or --ignore {key!r} to make them samples"
                    raise Unreadable(f"lines {twin.line} and {row.line} are one point and differ in {key!r}: {remedy}")
            samples += map(unit.convert, self._samples(row))
        reading.versions = (stated or {}) | reading.versions
        reading.measurements = [first.but(samples=tuple(samples)) for _, first, samples in pools.values()]
        if total := _total_among(reading.measurements):
            reading.note(f"The row {total!r} adds up the others, and is read as a benchmark. Remove it if it is none.")
        for name in filter(None, empty):
            reading.omit(unguarded(name), "it has no value", failed=False)
        if names := ", ".join(self._left_out):
            reading.note(f"These columns restate a value or its spread, and were left out: {names}.")
        if names := ", ".join(self._unknown):
            reading.note(f"These columns were left out: {names}. --parameter makes series of one.")

    def _samples(self, row: Row) -> Sequence[float]:
        value, stated = self._number(row["value"]), _json(row, "samples")
        samples = checked(stated or [value], f"line {row.line}")
        if stated and not math.isclose(statistics.median(samples), value, rel_tol=_ROUNDING):
            remedy = "correct one or empty the other"
            raise Unreadable(f"line {row.line}: the value is not the median of the samples; {remedy}")
        return samples

    def _description(self, row: Row) -> tuple[Measurement, Unit, object]:
        """A measurement of the row's series, the unit of its value, and what tells that series from others."""
        cells = tuple(map(row.cells.get, self._describing))
        if cells not in self._described:
            limits.SERIES.check(len(self._described) + 1)
            unit = unit_of(unguarded(row["unit"]))
            found = self._measurement(row, unit)
            # Equal parts become one object, which makes a run a third of the size on disk.
            found = found.but(metric=self._shared(found.metric), target=self._shared(found.target))
            self._described[cells] = found, unit, series_id(found, "", "")
        return self._described[cells]

    def _measurement(self, row: Row, unit: Unit) -> Measurement:
        benchmark, metric = tidy(unguarded(row["benchmark"])), tidy(unguarded(row["metric"]))
        usual = unit.metric(direction(benchmark, self._hints, unit.name, metric), metric)
        fields = {
            "benchmark": benchmark,
            "metric": {
                "name": usual.name,
                "unit": usual.unit,
                "better": row["better"].lower() or usual.better,
                "alerts": row["alerts"] or True,
                "resolution": 0 if is_missing(row["resolution"]) else unit.convert(self._number(row["resolution"])),
            },
            "samples": self._samples(row),
            "parameters": (_json(row, "parameters") or {}) | parameters_of(row, self._apart),
            "version": row["workload version"] or 1,
            "target": {"name": unguarded(row["target"]), "label": row["label"].lower() or None},
        }
        try:
            return Measurement.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            raise Unreadable(f"{row.place(str(problem['loc'][-1]))}: {problem['msg'].lower()}") from None


def _total_among(measurements: Sequence[Measurement]) -> str | None:
    """A spreadsheet's last row. It is kept, since a total of phases may be what the user watches."""
    if len(measurements) < 3 or (last := measurements[-1]).benchmark.lower() not in ("total", "sum"):
        return None
    others = sum(each.value for each in measurements[:-1] if each.metric == last.metric)
    return last.benchmark if math.isclose(others, last.value, rel_tol=_ROUNDING) else None


def _json(row: Row, column: str) -> Any:
    if not row[column]:
        return None
    try:
        return _JSON_COLUMNS[column].validate_python(parse_json(row[column]))
    except Unreadable as cause:
        raise Unreadable(f"{row.place(column)}: {cause}") from None
    except ValidationError as error:
        raise Unreadable(f"{row.place(column)}: {error.errors()[0]['msg'].lower()}") from None
