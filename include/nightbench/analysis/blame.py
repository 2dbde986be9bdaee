"""Orders changed functions by how much of a slowdown lies in them and in the unchanged code that they call."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Generic, TypeVar

from nightbench.model.profile import Profile, Yardstick

Change = TypeVar("Change", bound=Hashable)


@dataclass(frozen=True)
class MarkedProfile(Generic[Change]):
    profile: Profile
    changes: Mapping[str, Change]
    """By frame."""

    def spent(self, owner: Callable[[Sequence[Change]], Change | None]) -> Counter[Change]:
        """The samples of each change. `owner` picks it among those of a stack, which are given from the root."""
        samples = Counter[Change]()
        for stack, count in self.profile.stacks.items():
            changed = [self.changes[frame] for frame in stack.split(";") if frame in self.changes]
            if changed and (found := owner(changed)) is not None:
                samples[found] += count
        return samples

    def within(self, change: Change) -> float:
        """What one call of the benchmark spends in it, callees included."""
        return self.spent(lambda found: change if change in found else None)[change] * self.profile.seconds_per_sample


def blamed(
    base: MarkedProfile[Change], head: MarkedProfile[Change], was_added_by: Callable[[Change, Change], bool], most: int
) -> dict[Change, bool]:
    """First those nearest to the growth, largest first, with True. Then the others of their stacks, inside out.

    A harmless edit of `main` has all of the growth below it, so a stack counts for its innermost changed function.
    A new function counts for the caller that it `was_added_by`: if code was only moved there, the two cancel out.
    """
    yardstick = Yardstick(base.profile, head.profile)

    def grown(owner: Callable[[Sequence[Change]], Change | None]) -> list[Change]:
        before, after = ({k: n * s.profile.seconds_per_sample for k, n in s.spent(owner).items()} for s in (base, head))
        found = (e for e in after if yardstick.is_part_of_the_slowdown(before.get(e, 0), after[e]))
        return sorted(found, key=lambda each: before.get(each, 0) - after[each])

    def nearest(changed: Sequence[Change]) -> Change:
        inside_out = pairwise(reversed([each for each, _ in groupby(changed)]))
        return next((each for each, caller in inside_out if not was_added_by(each, caller)), changed[0])

    def next_one_out(changed: Sequence[Change]) -> Change | None:
        rest = [each for each in changed if each not in listed]
        return rest[-1] if 0 < len(rest) < len(changed) else None

    listed = [*(first := grown(nearest))]
    while 0 < len(listed) < most and (more := grown(next_one_out)):
        listed += more
    return {each: each in first for each in listed[:most]}
