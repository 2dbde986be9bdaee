"""Where a benchmark spent its time, as folded stacks."""

from collections import Counter
from typing import Self

from nightbench.model.document import Value


class ProfileHeader(Value):
    benchmark: str
    process: str
    """Whose stacks these are, such as "client" or "scheduler"."""
    rate: int
    """Samples a second."""
    calls: int
    """How often the workload ran while it was sampled; it makes profiles of unequal length comparable."""


class StoredProfile(ProfileHeader):
    file: str
    samples: int


class Profile(ProfileHeader):
    stacks: dict[str, int]
    """Sample counts by stack: frames from the root, joined by semicolons."""

    @property
    def samples(self) -> int:
        return sum(self.stacks.values())

    @property
    def seconds_per_sample(self) -> float:
        """The time that one sample stands for in one call of the workload."""
        return 1 / self.rate / self.calls

    def folded(self) -> str:
        """The form that speedscope and flamegraph.pl read."""
        return "".join(f"{stack} {samples}\n" for stack, samples in sorted(self.stacks.items()))

    @classmethod
    def from_folded(cls, header: ProfileHeader, text: str) -> Self:
        stacks: Counter[str] = Counter()
        for line in text.splitlines():
            stack, _, samples = line.rpartition(" ")
            if stack and samples.isdigit():
                stacks[stack] += int(samples)
        return cls(**header.model_dump(include=set(ProfileHeader.model_fields)), stacks=dict(stacks))


class FrameGrowth(Value):
    """A frame's own time in one call of the workload, in seconds, before and after."""

    frame: str
    base: float
    head: float
