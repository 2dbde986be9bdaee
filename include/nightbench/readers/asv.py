"""airspeed velocity's results: a file for each commit, machine and environment."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from nightbench.model.measurement import PEAK_MEMORY, TIME, Metric, Parameters
from nightbench.readers.dates import moment
from nightbench.readers.documents import Number, Shape, parse_json
from nightbench.readers.files import content_of, text_of
from nightbench.readers.reading import Hints, ParsedRun, Unreadable, known
from nightbench.readers.units import Unit, unit_of

CATALOGUE = "benchmarks.json"

_METRICS = {"time": TIME, "timeraw": TIME, "peakmem": PEAK_MEMORY, "mem": Metric(name="size", unit="B")}
_TYPES = {"peakmemory": "peakmem", "memory": "mem"}


class AsvCase(Shape):
    result: list[Number | None] | None = None
    """One for each combination of parameters: null if it failed, and NaN if it was skipped."""
    params: list[list[str]] = Field(default_factory=list)
    samples: list[list[Number] | None] | None = None
    version: str | None = None


class AsvMachine(Shape):
    machine: str = ""


class AsvFile(Shape):
    version: Literal[1, 2]
    commit_hash: str
    date: Number
    env_name: str = ""
    python: str | None = None
    params: AsvMachine
    results: dict[str, Any]
    result_columns: list[str] = Field(default_factory=list)
    benchmark_version: dict[str, str | None] = Field(default_factory=dict)

    def cases(self) -> Iterator[tuple[str, AsvCase]]:
        for name, row in self.results.items():
            if self.version == 2:
                if not isinstance(row, list) or "result" not in self.result_columns:
                    raise Unreadable(f"the result of {name} does not follow result_columns")
                fields = {key: value for key, value in zip(self.result_columns, row, strict=False) if value is not None}
            else:
                fields = {"version": self.benchmark_version.get(name)} | (
                    row if isinstance(row, dict) else {"result": row}
                )
                if not isinstance(fields.get("result"), list | None):
                    fields["result"] = [fields["result"]]
            yield name, AsvCase.model_validate(fields)


def recognises(document: dict[str, Any]) -> bool:
    return {"commit_hash", "results"} <= document.keys()


def is_companion(document: dict[str, Any]) -> bool:
    """Whether this is machine.json or benchmarks.json, which describe results and hold none."""
    described = (value for key, value in document.items() if key != "version")
    return "version" in document and (
        isinstance(document.get("machine"), str) or all(isinstance(each, dict) and "unit" in each for each in described)
    )


def belongs(document: dict[str, Any]) -> bool:
    return recognises(document) or is_companion(document)


def read(document: dict[str, Any], hints: Hints, catalogue: Mapping[str, Any] | None = None) -> list[ParsedRun]:
    """The file's run, dated by its commit as in asv's own graphs: old commits are often measured late."""
    if not recognises(document):
        return []
    catalogue = _catalogue_beside(hints.file) if catalogue is None else catalogue
    file = AsvFile.model_validate(document)
    versions = known(commit=file.commit_hash, python=file.python)
    reading = ParsedRun("asv", moment(file.date, hints), file.params.machine, versions)
    for name, case in file.cases():
        if case.result is None:
            reading.omit(name, "asv reports that it failed", failed=True)
            continue
        combinations = math.prod(map(len, case.params))
        if combinations != len(case.result) or len(case.samples or case.result) != combinations:
            raise Unreadable(f"{name} has {len(case.result)} results for {combinations} combinations of parameters")
        metric, unit = _metric(name, catalogue.get(name), reading)
        parameters = series_parameters(file.env_name, case.version)
        for place, (values, result) in enumerate(zip(product(*case.params), case.result, strict=True)):
            title = re.sub(r" at 0x[0-9a-fA-F]+", "", f"{name}({', '.join(values)})") if values else name
            if result is None:
                reading.omit(title, "asv reports that it failed", failed=True)
            elif math.isnan(result):
                reading.omit(title, "it is skipped for these parameters", failed=False)
            else:
                samples = (case.samples and case.samples[place]) or [result]
                reading.add(title, metric, [unit.convert(sample) for sample in samples], parameters)
    return [reading]


def _metric(name: str, described: object, reading: ParsedRun) -> tuple[Metric, Unit]:
    """A benchmark's metric and unit. As in asv, the prefix of its name gives the kind; the catalogue gives the unit."""
    facts = described if isinstance(described, dict) else {}
    prefix = re.match(r"(timeraw|time|peakmem|mem)(?:_|(?-i:[A-Z]))", name.rpartition(".")[2], re.IGNORECASE)
    kind = str(facts.get("type") or (prefix[1].lower() if prefix else "track"))
    if not facts and kind == "track":
        reading.note(f"Tracked values have no unit, since {CATALOGUE} is not in their folder or the one above it.")
    return metric_of(kind, str(facts.get("unit", "")))


def series_parameters(environment: str, version: str | None) -> Parameters:
    """`version` is asv's hash of the benchmark's code."""
    return {**known(environment=environment, code=(version or "")[:8])}


def metric_of(kind: str, written: str) -> tuple[Metric, Unit]:
    """For a benchmark's type and unit, as asv writes them."""
    if metric := _METRICS.get(_TYPES.get(kind, kind)):
        return metric, Unit(metric.unit)
    unit = unit_of("" if written == "unit" else written)  # asv's word for none
    return unit.metric(), unit


def _catalogue_beside(path: Path | None) -> Mapping[str, Any]:
    beside = (folder / CATALOGUE for folder in (path.absolute().parents[:2] if path else ()))
    found = next((each for each in beside if each.is_file()), None)
    return _catalogue(found, found.stat().st_mtime_ns) if found else {}


@lru_cache(maxsize=2)
def _catalogue(path: Path, _modified: int) -> Mapping[str, Any]:
    """The parsed benchmarks.json. It is cached, since thousands of result files share one."""
    try:
        document = parse_json(text_of(content_of(path)))
    except Unreadable as cause:
        raise Unreadable(f"it needs {path}, but {cause}") from None
    return document if isinstance(document, dict) else {}
