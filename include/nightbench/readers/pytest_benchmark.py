"""What `--benchmark-json` and `--benchmark-autosave` write."""

import math
import re
from typing import Any

from nightbench.model.measurement import TIME, Parameters
from nightbench.readers.dates import moment
from nightbench.readers.documents import Number, Shape
from nightbench.readers.reading import Hints, ParsedRun, known, machine

_LONGEST_PARAMETER = 200


class Statistics(Shape):
    median: Number
    rounds: int
    data: list[Any] | None = None


class PytestCase(Shape):
    fullname: str
    params: dict[str, Any] | None = None
    stats: Statistics


class Cpu(Shape):
    brand_raw: str | None = None
    brand: str | None = None


class PytestMachine(Shape):
    python_version: str | None = None
    cpu: Cpu | str | None = None


class PytestCommit(Shape):
    id: str | None = None


class PytestFile(Shape):
    benchmarks: list[PytestCase]
    datetime: str
    machine_info: PytestMachine
    commit_info: PytestCommit | None = None


def recognises(document: dict[str, Any]) -> bool:
    return {"benchmarks", "machine_info"} <= document.keys()


def read(document: dict[str, Any], hints: Hints) -> list[ParsedRun]:
    file = PytestFile.model_validate(document)
    cpu = file.machine_info.cpu
    reading = ParsedRun(
        "pytest-benchmark",
        moment(file.datetime, Hints()),  # in UTC, also where old releases don't say so
        machine(cpu.brand_raw or cpu.brand if isinstance(cpu, Cpu) else cpu),
        known(commit=file.commit_info.id if file.commit_info else None, python=file.machine_info.python_version),
    )
    reading.measured_at = reading.time
    for case in file.benchmarks:
        samples = case.stats.data or []
        if not samples or len(samples) != case.stats.rounds or any(type(each) not in (int, float) for each in samples):
            if samples:
                reading.note("Some raw samples are incomplete, so the stated median stands in for them.")
            samples = [case.stats.median]
        reading.add(case.fullname, TIME, samples, steady_parameters(case.params or {}))
    return [reading]


def steady_parameters(params: dict[str, Any]) -> Parameters:
    """The parameters that are the same in every run. An object's repr holds its address, and would split the series."""

    def is_steady(value: object) -> bool:
        if isinstance(value, str):
            return len(value) <= _LONGEST_PARAMETER and not re.search(r"^UNSERIALIZABLE|\b0x[0-9a-f]{6}", value)
        return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))

    return {name: value for name, value in params.items() if is_steady(value)}
