"""What JMH's `-rf json` writes. It states no time."""

import statistics
from typing import Any, Literal

from pydantic import ConfigDict, RootModel
from pydantic.alias_generators import to_camel

from nightbench.model.measurement import Metric, Parameters
from nightbench.readers.documents import Number, Shape
from nightbench.readers.reading import Hints, ParsedRun, known
from nightbench.readers.units import ALLOCATED, unit_of

Score = Number | Literal["NaN", "+INF", "-INF"]


class _Camel(Shape):
    model_config = ConfigDict(alias_generator=to_camel)


class JmhMetric(_Camel):
    score: Score
    score_unit: str
    raw_data: list[list[Score]] = []
    """By fork and iteration."""
    raw_data_histogram: list[list[list[tuple[Number, int]]]] = []
    """In the mode `sample`: for each iteration, its times with how often each was seen."""

    def samples(self) -> list[float]:
        """One for each iteration, in our unit."""
        histograms = (each for fork in self.raw_data_histogram for each in fork if any(times for _, times in each))
        values = [
            *(each for fork in self.raw_data for each in fork),
            *(statistics.fmean(*zip(*each, strict=True)) for each in histograms),
        ]
        return [unit_of(self.score_unit).convert(each) for each in values or [self.score] if not isinstance(each, str)]


class JmhCase(_Camel):
    benchmark: str
    mode: str
    threads: int = 1
    jdk_version: str | None = None
    measurement_batch_size: int = 1
    params: dict[str, str] = {}
    primary_metric: JmhMetric
    secondary_metrics: dict[str, JmhMetric] = {}


def recognises(document: list[Any]) -> bool:
    return any(isinstance(each, dict) and "primaryMetric" in each for each in document)


def read(document: list[Any], hints: Hints) -> list[ParsedRun]:
    reading = ParsedRun("jmh")
    for case in RootModel[list[JmhCase]].model_validate(document).root:
        reading.versions = known(java=case.jdk_version)
        if not (primary := case.primary_metric.samples()):
            reading.omit(case.benchmark, f"its score is {case.primary_metric.score}", failed=True)
            continue
        samples = {unit_of(case.primary_metric.score_unit).metric(): primary}
        for name, secondary in case.secondary_metrics.items():
            if values := secondary.samples():
                samples[_secondary(name, secondary)] = values
        unusual = {"threads": case.threads, "batch": case.measurement_batch_size}
        parameters: Parameters = {**case.params, "jmh mode": case.mode}
        reading.add_all(case.benchmark, samples, parameters | {f"jmh {key}": n for key, n in unusual.items() if n != 1})
    return [reading]


def _secondary(name: str, metric: JmhMetric) -> Metric:
    """Of the profilers' figures and the percentiles, only the bytes allocated are steady enough to judge."""
    name = name.replace("·", "")  # before JMH 1.37, each starts with a dot
    if name == "gc.alloc.rate.norm":
        return ALLOCATED
    unit = unit_of(metric.score_unit)
    is_work = unit.name == "ops/s"  # a member of a group, or a counter; a profiler's rates are of bytes
    return unit.metric("higher" if is_work else "lower", f"jmh {name}".strip()).but(alerts=False)
