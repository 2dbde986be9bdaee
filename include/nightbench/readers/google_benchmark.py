"""What `--benchmark_out` and `--benchmark_format=json` write."""

import math
import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import ConfigDict

from nightbench.model.measurement import CPU_TIME, PEAK_MEMORY, TIME, Metric
from nightbench.readers.dates import moment
from nightbench.readers.documents import Number, Shape
from nightbench.readers.reading import Hints, ParsedRun, Unreadable
from nightbench.readers.units import unit_of

_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)", re.DOTALL)
_BOOKKEEPING = {"repetitions", "repetition_index", "threads", "iterations"}
_COUNTERS = {
    "bytes_per_second": Metric(name="throughput", unit="B/s", better="higher", alerts=False),
    "items_per_second": Metric(name="rate", unit="items/s", better="higher", alerts=False),
    "max_bytes_used": PEAK_MEMORY,
}


class GoogleEntry(Shape):
    model_config = ConfigDict(extra="allow")  # the user's counters

    name: str
    run_name: str = ""
    family_index: int | None = None
    per_family_instance_index: int | None = None
    run_type: Literal["iteration", "aggregate"] | None = None
    aggregate_name: str = ""
    real_time: Number | None = None
    cpu_time: Number | None = None
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    error_occurred: bool = False
    error_message: str = "it failed"
    skipped: bool = False
    skip_message: str = "it was skipped"

    def role(self) -> tuple[str, str]:
        """Its benchmark, and which aggregate it is, if any. Old releases say that in the name alone."""
        if self.run_type != "iteration" and (parts := _AGGREGATE.fullmatch(self.name)):
            return self.run_name or parts[1], parts[2]
        return self.run_name or self.name, self.aggregate_name or ("other" if self.run_type == "aggregate" else "")

    def figures(self) -> Iterator[tuple[Metric, float]]:
        if self.real_time is None:
            raise Unreadable(f"{self.name} has no real_time")
        yield TIME, unit_of(self.time_unit).convert(self.real_time)
        if self.cpu_time is not None:
            yield CPU_TIME, unit_of(self.time_unit).convert(self.cpu_time)
        for name, value in (self.model_extra or {}).items():
            if name and name not in _BOOKKEEPING and type(value) in (int, float) and -math.inf < value < math.inf:
                # Nothing says which way a user's counter should go, so it is only shown.
                yield _COUNTERS.get(name) or Metric(name=f"counter {name}".strip(), unit="", alerts=False), value


class GoogleContext(Shape):
    date: str | None = None


class GoogleFile(Shape):
    context: GoogleContext
    benchmarks: list[GoogleEntry]


def recognises(document: dict[str, Any]) -> bool:
    return {"benchmarks", "context"} <= document.keys()


def read(document: dict[str, Any], hints: Hints) -> list[ParsedRun]:
    file = GoogleFile.model_validate(document)
    time = moment(file.context.date, hints) if file.context.date else None
    reading = ParsedRun("google-benchmark", time, measured_at=time)
    add_entries(reading, file.benchmarks)
    return [reading]


def add_entries(reading: ParsedRun, entries: list[GoogleEntry]) -> None:
    """Repetitions become samples, and the rows that are derived from them are left out."""
    cases: dict[tuple[str, int | None, int | None], dict[str, list[GoogleEntry]]] = {}
    for entry in entries:
        name, aggregate = entry.role()
        case = name, entry.family_index, entry.per_family_instance_index  # two families may have one name
        cases.setdefault(case, {}).setdefault(aggregate, []).append(entry)
    for (name, *_), kinds in cases.items():
        if "" not in kinds and "median" in kinds:
            reading.note("Some benchmarks have only aggregates, so the stated median stands in for their samples.")
        if own := kinds.get("") or kinds.get("median"):
            _add(reading, name, own)
        elif kinds.keys() - {"BigO", "RMS"}:
            reading.omit(name, "it has neither samples nor a median", failed=False)


def _add(reading: ParsedRun, name: str, entries: list[GoogleEntry]) -> None:
    samples: dict[Metric, list[float]] = {}
    for entry in entries:
        if not (entry.error_occurred or entry.skipped):
            for metric, value in entry.figures():
                samples.setdefault(metric, []).append(value)
    reading.add_all(name, samples)
    if failure := next((entry for entry in entries if entry.error_occurred), None):
        reading.omit(name, failure.error_message, failed=True)
    elif not samples:
        reading.omit(name, entries[0].skip_message, failed=False)
