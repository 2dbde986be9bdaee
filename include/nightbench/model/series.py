"""One metric of one benchmark on one testbed and target, with one point for each run."""

from functools import cached_property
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
        )

    @cached_property
    def id(self) -> str:
        """The subject's version is no part of it: that is what changes along a series."""
        what = self.suite, self.benchmark, self.metric.name, self.metric.unit, self.parameters, self.version
        return digest(*what, self.testbed, self.target.name, self.target.label, length=16)

    @property
    def title(self) -> str:
        return f"{self.suite} {self.benchmark} {self.metric.name}"
