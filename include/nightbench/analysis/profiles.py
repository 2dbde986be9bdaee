"""What changed between two profiles of one workload."""

from collections import Counter

from nightbench.model.profile import FrameGrowth, Profile


def own_time(profile: Profile) -> dict[str, float]:
    """Seconds in one call of the workload that each frame spent at the top of the stack."""
    samples: Counter[str] = Counter()
    for stack, count in profile.stacks.items():
        samples[stack.rpartition(";")[2]] += count
    return {frame: count * profile.seconds_per_sample for frame, count in samples.items()}


def grown_frames(base: Profile, head: Profile, limit: int = 10) -> tuple[FrameGrowth, ...]:
    """The frames whose own time in one call grew most, largest growth first."""
    before = own_time(base)
    frames = (FrameGrowth(frame=frame, base=before.get(frame, 0), head=time) for frame, time in own_time(head).items())
    grown = (each for each in frames if each.head > each.base * (1 + 1e-9))
    return tuple(sorted(grown, key=lambda each: (each.base - each.head, each.frame))[:limit])
