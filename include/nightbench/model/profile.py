"""Where a benchmark spent its time or its memory, as folded stacks."""

import math
from collections import Counter
from statistics import fmean
from typing import Literal, Self

from nightbench.model.document import Value

ProfileUnit = Literal["s", "B", "instructions"]

_SIGMAS = 3
"""A difference means something if it is so many times what counts of samples vary by."""
_FEWEST_TO_SHOW_THE_NOISE, _MOST_EXTRA_NOISE = 5, 2
"""It is limited, since frames may really have shrunk."""
_LEAST_OF_THE_WHOLE, _LEAST_OF_THE_SLOWDOWN = 0.005, 0.05
"""It must also be the first share of the call. A frame is listed only if its growth is the second of the slowdown."""


class ProfileHeader(Value):
    benchmark: str
    process: str
    """Whose stacks these are, such as "client" or "scheduler"."""
    rate: int | float
    """Samples a second."""
    calls: int
    """How often the workload ran while it was sampled; it makes profiles of unequal length comparable."""
    unit: ProfileUnit = "s"
    """For allocations each sample is a byte, and for callgrind an instruction. `rate` and `calls` are then 1."""


class Stage(Value):
    """One stage of a Spark job, in one run of the job."""

    name: str
    tasks: float = 0
    seconds: float = 0
    """Of all its tasks together."""
    gc_seconds: float = 0
    shuffled: float = 0
    """Bytes written and read."""
    spilled: float = 0
    """Bytes on disk."""


class StageChange(Value):
    base: Stage
    head: Stage


class StoredProfile(ProfileHeader):
    file: str
    samples: int


class Profile(ProfileHeader):
    stacks: dict[str, int]
    """Sample counts by stack: frames from the root, joined by semicolons."""
    stages: tuple[Stage, ...] = ()
    covers: float | None = None
    """The share of what is measured in a call that the samples stand for. None if they hold other work too."""

    @property
    def samples(self) -> int:
        return sum(self.stacks.values())

    @property
    def seconds_per_sample(self) -> float:
        """The time that one sample stands for in one call of the workload."""
        return 1 / self.rate / self.calls

    @property
    def total(self) -> float:
        """Of one call of the workload."""
        return self.samples * self.seconds_per_sample

    @property
    def frames(self) -> set[str]:
        return {frame for stack in self.stacks for frame in stack.split(";")}

    @property
    def is_of_the_peak(self) -> bool:
        """Other profiles of memory hold all that a call allocates."""
        return self.unit == "B" and not self.covers

    def with_total(self, total: float) -> Self:
        """The same shares, of a call that takes so much."""
        return self.but(rate=self.samples / self.calls / total)

    def plus(self, other: Self) -> Self:
        """Two recordings of the same work, as one."""
        stacks, calls = Counter(self.stacks) + Counter(other.stacks), self.calls + other.calls
        rate = stacks.total() / (self.samples / self.rate + other.samples / other.rate)
        covers = self.covers and other.covers and (self.covers * self.calls + other.covers * other.calls) / calls
        return self.but(stacks=dict(stacks), calls=calls, rate=rate, covers=covers)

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
    """A frame's own seconds in one call of the workload, or its own bytes at the peak, before and after."""

    frame: str
    base: float
    head: float


def split_frame(frame: str) -> tuple[str, str]:
    """Its function and its file."""
    function, _, file = frame.removesuffix(")").partition(" (")
    return function, file


class Yardstick:
    """Tells which differences between two profiles mean something."""

    def __init__(self, base: Profile, head: Profile) -> None:
        self._sides = [(each.seconds_per_sample, each.total if each.covers == 1 else math.inf) for each in (base, head)]
        self._whole, self._slowdown = min(base.total, head.total), max(0, head.total - base.total)
        # On a busy machine, a process that waits for a core gives the same sample many times. The frames that seem
        # to have shrunk show how much more the counts then vary.
        before, after = own_time(base), own_time(head)
        shrunk = [(was, after.get(frame, 0)) for frame, was in before.items() if after.get(frame, 0) < was]
        sigmas = [(was - now) / noise for was, now in shrunk if (noise := self._noise(was, now))]
        seen = fmean(sigmas) * math.sqrt(math.pi / 2) if len(sigmas) >= _FEWEST_TO_SHOW_THE_NOISE else 1
        self._sigmas = _SIGMAS * min(max(seen, 1), _MOST_EXTRA_NOISE)

    def differ(self, before: float, after: float) -> bool:
        """By more than counts of samples do by chance, and by enough to matter."""
        return abs(after - before) > max(self._sigmas * self._noise(before, after), _LEAST_OF_THE_WHOLE * self._whole)

    def _noise(self, before: float, after: float) -> float:
        """Where the whole is known from a clock, only the shares are sampled, and one near 100% is almost exact."""
        sides = zip((before, after), self._sides, strict=True)
        return math.sqrt(sum(amount * step * max(0, 1 - amount / whole) for amount, (step, whole) in sides))

    def is_part_of_the_slowdown(self, before: float, after: float) -> bool:
        return after - before > _LEAST_OF_THE_SLOWDOWN * self._slowdown and self.differ(before, after)


def own_time(profile: Profile) -> dict[str, float]:
    """Seconds in one call of the workload that each frame spent at the top of the stack."""
    samples: Counter[str] = Counter()
    for stack, count in profile.stacks.items():
        samples[stack.rpartition(";")[2]] += count
    return {frame: count * profile.seconds_per_sample for frame, count in samples.items()}


def grown_frames(base: Profile, head: Profile, limit: int = 10) -> tuple[FrameGrowth, ...]:
    """The frames whose own time in one call is a part of the slowdown, largest growth first."""
    before, yardstick = own_time(base), Yardstick(base, head)
    frames = (FrameGrowth(frame=frame, base=before.get(frame, 0), head=time) for frame, time in own_time(head).items())
    grown = (each for each in frames if yardstick.is_part_of_the_slowdown(each.base, each.head))
    return tuple(sorted(grown, key=lambda each: (each.base - each.head, each.frame))[:limit])


def stage_changes(base: Profile, head: Profile) -> tuple[StageChange, ...]:
    """Each stage of a Spark job on both sides, in the job's order. One that a side lacks is empty there."""
    before, after = ({stage.name: stage for stage in each.stages} for each in (base, head))
    return tuple(
        StageChange(base=before.get(name, Stage(name=name)), head=after.get(name, Stage(name=name)))
        for name in after | before
    )
