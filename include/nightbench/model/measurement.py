"""What one benchmark gave for one metric."""

import statistics
from typing import Literal

from pydantic import Field

from nightbench.model.document import Value, digest

Parameters = dict[str, bool | int | float | str]
Direction = Literal["lower", "higher"]
Label = Literal["stand-in", "synthetic", "sample"]

LABEL_MEANINGS: dict[Label, str] = {
    "stand-in": "These figures are the stand-in server's, not those of a real deployment.",
    "synthetic": "These figures come from generated input, not from real data.",
    "sample": "These figures come from the sample log that ships with nightbench.",
}


class Metric(Value):
    name: str = Field(min_length=1)
    unit: str
    """Times are in "s", sizes in "B" and shares in "ratio"; a rate is such as "tasks/s" or "B/s"."""
    better: Direction = "lower"
    alerts: bool = True
    """Whether a change raises a finding. A metric that is too noisy, or restates another, is only shown."""
    resolution: float = Field(default=0, ge=0)
    """A change smaller than this, in the metric's unit, is never a finding: memory moves by whole pages."""
    minimum_effect: float | None = None
    limit: float | None = None
    """Both are set by a rule. A value past the limit is a finding, whatever the history."""
    role: Literal["size", "failure"] | None = None
    """A `size` is that of the data that the benchmark works on; the benchmark's findings name its growth.

    A `failure` is how long the benchmark took to time out if it always did, and otherwise zero, which is its limit.
    """

    @property
    def is_counted(self) -> bool:
        """Whether it is a count of instructions or the size of something, such as a file, and so has no rounding."""
        return self.unit == INSTRUCTIONS.unit or (self.unit == "B" and "size" in self.name)


TIME = Metric(name="time", unit="s")
CPU_TIME = Metric(name="cpu time", unit="s")
PEAK_MEMORY = Metric(name="peak memory", unit="B", resolution=2**21)
INSTRUCTIONS = Metric(name="instructions", unit="instructions", minimum_effect=0.005, resolution=50)
TIME_TO_FAIL = Metric(name="time to fail", unit="s", alerts=False, limit=0, role="failure")


class Target(Value):
    """What a benchmark ran against, such as an endpoint and its API version. Never holds a secret."""

    name: str = ""
    label: Label | None = None
    """Set when the figures are not the user's real ones. Every page and summary shows it."""


class Measurement(Value):
    benchmark: str = Field(min_length=1)
    metric: Metric
    samples: tuple[float, ...] = Field(min_length=1)
    warmups: tuple[float, ...] = ()
    parameters: Parameters = {}
    """Whatever shapes the work but is not in the name. Other parameters make another series."""
    version: int = 1
    """Raised when the benchmark's work changes, which starts a new series."""
    target: Target = Target()
    repeated: bool = False
    """Shown again from input that an earlier run already recorded, so not a point of its series."""
    continues: str | None = None
    """The id of its series, if that began under another name or with fewer parameters."""

    @property
    def identity(self) -> str:
        """No two measurements of one result share it."""
        return digest(self.benchmark, self.metric.name, self.parameters, self.target.name)

    @property
    def value(self) -> float:
        return statistics.median(self.samples)

    @property
    def quartiles(self) -> tuple[float, float]:
        if len(self.samples) == 1:
            return self.samples[0], self.samples[0]
        low, _, high = statistics.quantiles(self.samples, n=4, method="inclusive")
        return low, high

    @property
    def spread(self) -> float | None:
        """Half the interquartile range as a share of the median, if the samples can tell."""
        if len(self.samples) < 2 or not self.value:
            return None
        low, high = self.quartiles
        return (high - low) / 2 / abs(self.value)


def factor(old: float, new: float) -> float:
    """For ordering changes by size: the factor between two values, whichever way it went."""
    low, high = sorted([abs(old), abs(new)])
    return high / low if low else float("inf") if high else 1.0
