"""What `--export-json` writes. Before hyperfine 2 it states no time."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import ConfigDict, Field

from nightbench.model.measurement import CPU_TIME, PEAK_MEMORY, TIME, Metric, Parameters
from nightbench.readers.dates import moment
from nightbench.readers.documents import Number, Shape
from nightbench.readers.reading import Hints, ParsedRun, Unreadable

_CPU_TIME = CPU_TIME.but(resolution=0.001)  # hyperfine subtracts a guess at the shell's start, which is about that long
_METRICS = {"time_wall_clock": TIME, "memory_peak_resident": PEAK_MEMORY, "time_cpu": _CPU_TIME}
_RESTATED = ("time_user", "time_system", "exit_code")


class HyperfineCase(Shape):
    command: str
    times: list[Number]
    exit_codes: list[int | None] | None = None
    memory_usage_byte: list[Number] | None = None
    user: Number | None = None
    system: Number | None = None
    parameters: dict[str, str] | None = None


class HyperfineFile(Shape):
    results: list[HyperfineCase]


class Amount(Shape):
    value: Number


class HyperfineRun(Shape):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Amount]  # the other metrics, and hardware counters

    time_wall_clock: Amount
    exit_code: int | None = 0


class HyperfineParameter(Shape):
    value: str


class Hyperfine2Case(Shape):
    command: str
    name: str | None = None
    parameters: dict[str, HyperfineParameter] = Field(default_factory=dict)
    measurements: list[HyperfineRun]


class HyperfineMetadata(Shape):
    start_time: str | None = None


class Hyperfine2File(Shape):
    schema_version: Literal[2]
    metadata: HyperfineMetadata = HyperfineMetadata()
    results: list[Hyperfine2Case]


def recognises(document: dict[str, Any]) -> bool:
    return isinstance(document.get("results"), list)


def read(document: dict[str, Any], hints: Hints) -> list[ParsedRun]:
    if "schema_version" in document:
        return [_read_schema_2(Hyperfine2File.model_validate(document), hints)]
    reading = ParsedRun("hyperfine")
    for number, case in enumerate(HyperfineFile.model_validate(document).results):
        codes = [0] * len(case.times) if case.exit_codes is None else case.exit_codes
        if len(codes) != len(case.times):
            raise Unreadable(f"{case.command} has {len(case.times)} times but {len(codes)} exit codes")
        good = _good_runs(reading, case.command, codes)
        samples = {TIME: [case.times[place] for place in good]}
        if case.memory_usage_byte and number:
            reading.note(
                "Only the first command's peak memory is read: up to hyperfine 1.20, the others' is the largest so far."
            )
        elif case.memory_usage_byte and len(case.memory_usage_byte) == len(codes):
            samples[PEAK_MEMORY] = [case.memory_usage_byte[place] for place in good]
        if len(good) == len(codes) and case.user is not None and case.system is not None:  # a mean of all runs
            samples[_CPU_TIME] = [case.user + case.system]
        reading.add_all(case.command, samples if good else {}, {**(case.parameters or {})})
    return [reading]


def _read_schema_2(file: Hyperfine2File, hints: Hints) -> ParsedRun:
    time = moment(file.metadata.start_time, hints) if file.metadata.start_time else None
    reading = ParsedRun("hyperfine", time, measured_at=time)
    for case in file.results:
        samples: dict[Metric, list[float]] = {}
        for place in _good_runs(
            reading, name := case.name or case.command, [each.exit_code for each in case.measurements]
        ):
            for key, amount in case.measurements[place]:
                if key not in _RESTATED:
                    counter = Metric(name=key.replace("_", " ") or "value", unit="", alerts=key == "instructions")
                    samples.setdefault(_METRICS.get(key, counter), []).append(amount.value)
        parameters: Parameters = {key: each.value for key, each in case.parameters.items()}
        reading.add_all(name, samples, parameters)
    return reading


def _good_runs(reading: ParsedRun, name: str, codes: Sequence[int | None]) -> list[int]:
    good = [place for place, code in enumerate(codes) if code == 0]
    if not good:
        reading.omit(name, "every run of it failed", failed=True)
    elif len(good) < len(codes):
        reading.note(f"{name}: {len(codes) - len(good)} of {len(codes)} runs failed, and are left out.")
    return good
