"""One metric of one benchmark on one testbed and target, with one point for each run."""

from functools import cached_property, lru_cache
from typing import Self

from nightbench.model.document import Value, digest
from nightbench.model.measurement import Measurement, Metric, Parameters, Target

SHORTEST_HISTORY = 8
"""With fewer points a series has no change points, and is said to have not enough history."""


class Series(Value):
    suite: str
    benchmark: str
    metric: Metric
    parameters: Parameters = {}
    version: int = 1
    testbed: str
    target: Target = Target()
    continues: str | None = None
    """Its id, if it began under another name or with fewer parameters."""

    @classmethod
    def of(cls, measurement: Measurement, suite: str, testbed: str) -> Self:
        return cls(
            suite=suite,
            benchmark=measurement.benchmark,
            metric=measurement.metric,
            parameters=measurement.parameters,
            version=measurement.version,
            testbed=testbed,
            target=measurement.target,
            continues=measurement.continues,
        )

    @cached_property
    def id(self) -> str:
        """The subject's version is no part of it: that is what changes along a series."""
        return series_id(self, self.suite, self.testbed)

    @property
    def title(self) -> str:
        return f"{self.suite} {self.benchmark} {self.metric.name}"


def series_id(what: Measurement | Series, suite: str, testbed: str) -> str:
    """The id of a measurement's series, in a fraction of the time that making the series takes."""
    if what.continues:
        return what.continues
    names = suite, what.benchmark, what.metric.name, what.metric.unit
    rest = what.version, testbed, what.target.name, what.target.label
    return _digest(names, tuple(what.parameters.items()), repr(what.parameters), rest)


@lru_cache(maxsize=2**16)
def _digest(
    names: tuple[str, ...], parameters: tuple[tuple[str, object], ...], _spelling: str, rest: tuple[object, ...]
) -> str:
    """The spelling keeps 1, 1.0 and True apart, which are equal to the cache."""
    return digest(*names, dict(parameters), *rest, length=16)
