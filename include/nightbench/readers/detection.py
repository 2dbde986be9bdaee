"""Detects a file's format from its content, and reads it."""

import glob
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from nightbench.model.errors import InputError
from nightbench.model.measurement import Measurement
from nightbench.readers import github_action, long_csv, wide_csv
from nightbench.readers.documents import parse_json
from nightbench.readers.files import content_of, text_of
from nightbench.readers.formats import FORMATS, Format
from nightbench.readers.parquet import parse_parquet
from nightbench.readers.reading import Hints, NoKnownFormat, ParsedRun, Unreadable
from nightbench.readers.table import Sheet, parse_table

_UNKNOWN = f"it is in no known format ({', '.join(each.name for each in FORMATS)}, or CSV)"
_JSON = re.compile(r"\s*(\{|\[\s*([\[\]{\"]|-?\d[\d.eE+-]*\s*,))")
_SETTINGS_OF_TOOLS = ("asv.conf.json", "tsconfig.json")
"""They may hold comments, and would be taken for damaged results."""
_DOTNET = "it is a CSV of BenchmarkDotNet, of which only the JSON is read: run it with `--exporters json`"
_SIDE_TABLES = (
    ({"method", "job", "mean"}, "{}-report*.json*", _DOTNET),
    ({"target method", "measurement value"}, "{}-report*.json*", _DOTNET),
    ({"sample measured value", "iteration count"}, "sample.json*", ""),  # Criterion
    ({"command", "mean", "stddev", "median"}, "{}.json*", ""),  # hyperfine
    ({"benchmark", "mode", "score"}, "{}.json*", ""),  # JMH
    ({"name", "real time", "cpu time"}, "{}.json*", ""),  # Google Benchmark
)
"""Some of each one's columns, the glob of the JSON that it restates, and what to say if it is of no use alone."""


def read_file(path: Path, hints: Hints, name: str = "") -> list[ParsedRun]:
    """The runs in a file, or an InputError that calls it by `name`. A file that only describes results gives none."""
    return list(runs_in(path, hints, name))


def runs_in(path: Path, hints: Hints, name: str = "") -> Iterator[ParsedRun]:
    """Like `read_file`, but a table's runs are made one at a time."""
    try:
        for reading in _read(path, replace(hints, file=path)):
            if not reading.run:  # an export holds what was measured, whatever that was
                reading.measurements = [each for each in reading.measurements if _is_possible(each, reading)]
            yield reading
    except Unreadable as cause:
        raise (NoKnownFormat if isinstance(cause, NoKnownFormat) else InputError)(f"{name or path}: {cause}") from None


def _read(path: Path, hints: Hints) -> Iterable[ParsedRun]:
    content = content_of(path)
    if content.startswith(b"PAR1"):
        return _from_table(parse_parquet(content), path, hints)
    text = text_of(content)
    if script := github_action.SCRIPT.match(text):
        text = text[script.end() :].rstrip().removesuffix(";")
    if found := _format_of(printed := text if "\n" in text else text.replace("\r", "\n")):
        return _in_format(found, printed, hints)
    if path.name in _SETTINGS_OF_TOOLS:
        raise NoKnownFormat(_UNKNOWN)
    if _JSON.match(text):
        if found := _format_of(document := parse_json(text)):
            return _in_format(found, document, hints)
        raise Unreadable("it holds no results") if document == [] else NoKnownFormat(_UNKNOWN)
    if table := parse_table(text, hints):
        return [] if _restates_a_result(table, path) else _from_table(table, path, hints)
    raise NoKnownFormat(_UNKNOWN)


def _restates_a_result(table: Sheet, path: Path) -> bool:
    """Whether it is a CSV that a tool writes beside its JSON, which holds more."""
    for columns, results, remedy in _SIDE_TABLES:
        if columns <= table.headings.keys():
            stem = glob.escape(re.sub(r"-(report|measurements)$", "", path.name.partition(".csv")[0]))
            if any(path.absolute().parent.glob(results.format(stem))):
                return True
            if remedy:
                raise NoKnownFormat(remedy)
    return False


def _format_of(content: object) -> Format | None:
    return next((each for each in FORMATS if isinstance(content, each.takes) and each.recognises(content)), None)


def _in_format(found: Format, content: object, hints: Hints) -> Iterable[ParsedRun]:
    try:
        readings = found.read(content, hints)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ascii(".".join(map(str, problem["loc"]))).strip("'")
        raise Unreadable(
            f"it looks like the format of {found.name}, but at {where}: {problem['msg'].lower()}"
        ) from None
    for reading in readings:
        reading.measurements = [_directed(each, hints) for each in reading.measurements]
    # asv leaves a file with no results for a commit that did not build.
    return readings if not readings or found.name == "asv" else _not_empty(readings)


def _directed(found: Measurement, hints: Hints) -> Measurement:
    """A tool's times and sizes are always better lower, so a glob on a benchmark turns only its other metrics."""
    metric = found.metric
    better = None if metric.unit in ("s", "B") else hints.direction(metric.unit, found.benchmark, metric.name)
    return found.but(metric=metric.but(better=better)) if better and better != metric.better else found


def _is_possible(found: Measurement, reading: ParsedRun) -> bool:
    """A time that no clock can give becomes an omission."""
    if found.metric.unit != "s" or found.metric.name != "time" or (least := min(found.samples)) > 0:
        return True
    if least < 0:
        reading.omit(found.benchmark, f"its time is negative ({least:g} s)", failed=True)
    elif not found.value:
        reading.omit(found.benchmark, "its time is 0, which is below the clock's resolution", failed=False)
    return least == 0 and found.value > 0


def _from_table(table: Sheet, path: Path, hints: Hints) -> Iterator[ParsedRun]:
    runs = long_csv.runs if long_csv.recognises(table) else wide_csv.runs
    for reading in _not_empty(runs(table, Path(path.name.removesuffix(".gz")).stem, hints)):
        if table.has_durations and runs is wide_csv.runs:
            reading.note("The column `time` holds no dates, so it is read as a figure. Name its unit: `time (ns)`.")
        yield reading


def _not_empty(readings: Iterable[ParsedRun]) -> Iterator[ParsedRun]:
    is_empty = True
    for reading in readings:
        is_empty = is_empty and not (reading.measurements or reading.omissions)
        yield reading
    if is_empty:
        raise Unreadable("it holds no results")
