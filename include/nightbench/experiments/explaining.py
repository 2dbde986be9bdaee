"""Profiles a slowdown on both sides, and finds the changed lines where its time or memory went."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce

from nightbench.experiments.lines import changed_lines
from nightbench.harness.deadline import Deadline, enforced
from nightbench.measuring.jobs import BuiltSubject
from nightbench.measuring.profiles import take_profiles
from nightbench.model.errors import NightbenchError, StoreError, TimedOut
from nightbench.model.experiment import Case, Comparison, ProfilePair, profile_key, profile_unit
from nightbench.model.measurement import INSTRUCTIONS, TIME
from nightbench.model.profile import Profile, grown_frames
from nightbench.model.units import quantity

log = logging.getLogger(__name__)

Sides = Callable[[], Sequence[BuiltSubject]]
"""Builds the base and the head."""

OWN_TIME, ON_A_LATER_NIGHT = 300, 1800
"""The seconds that explaining a suite's slowdowns may take, outside the budget."""
_SMALL, _TAKES_OF_A_SMALL_ONE = 1.3, 3
"""A slowdown below this ratio needs more samples to stand out."""
_MOST_BRIEF_TAKES = 8
"""A brief profile is taken up to so many times, until the frames that grew hold most of the slowdown."""


@dataclass
class Profiles:
    pairs: list[ProfilePair] = field(default_factory=list)
    lacking: dict[str, str] = field(default_factory=dict)
    """Why there is none, by `profile_key`."""
    known: Sequence[ProfilePair] = ()
    """Those of an earlier search between the same subjects, which are not taken again."""
    deadline: Deadline = field(default_factory=partial(Deadline, OWN_TIME))
    cut_short: list[Case] = field(default_factory=list)

    def add(self, package: str, sides: Sides, cases: Sequence[Comparison], step: str = "") -> list[ProfilePair]:
        """Profile the first of the cases that is about time, and the first that is about memory."""
        added = []
        cases = sorted(cases, key=lambda each: each.metric != TIME.name)  # a profile is of the clock's time
        firsts = {profile_unit(each.metric, each.unit): each for each in reversed(cases)}
        for unit in sorted(firsts, key=lambda each: each != "s"):
            key = profile_key(package, unit, step)
            try:
                same = next((each for each in self.known if each.key == key), None)
                added.append(same or self._pair(sides, firsts[unit], unit).but(package=package, step=step))
            except TimedOut:
                self.lacking[key] = f"profiling took more than the {quantity(self.deadline.seconds, 's')} that it has"
                self.cut_short += [each.case for each in cases if profile_unit(each.metric, each.unit) == unit]
            except StoreError:
                raise
            except (NightbenchError, OSError) as error:
                self.lacking[key] = str(error).rstrip(".")
        self.pairs += added
        return added

    def _pair(self, make_sides: Sides, case: Comparison, unit: str | None) -> ProfilePair:
        """The profiles of the process whose frames grew most."""
        if unit is None:
            raise NightbenchError(f"profiles show time and memory, and this is the {case.metric}")
        self.deadline.check()
        log.info("Profiling %s on both sides", case.benchmark)
        with enforced(self.deadline):
            sides = [each._replace(bench=replace(each.bench, deadline=self.deadline)) for each in make_sides()]
            base, head = self._sampled(sides, case, unit)
        pairs = [_scaled(base[name], head[name], case) for name in base if name in head]
        if not pairs:
            raise NightbenchError("no process was caught at work on both sides")
        old, new = max(pairs, key=lambda pair: sum(each.head - each.base for each in grown_frames(*pair)))
        return ProfilePair(package="", base=old, head=new, lines=changed_lines(sides, old, new))

    def _sampled(self, sides: Sequence[BuiltSubject], case: Comparison, unit: str) -> list[dict[str, Profile]]:
        """Each side's profiles, by process."""
        if unit == "s" and sides[1].bench.is_awaited and sides[1].bench.suite.profiles_briefly:
            with suppress(NightbenchError):  # too short a look may catch nothing
                return _sampled_until_clear(sides, case)
        start, takes = self.deadline.spent, [[take_profiles(each, case.case, unit) for each in sides]]
        is_sampled = all(each.unit == "s" and not each.stages for each in takes[0][0].values())
        has_time = self.deadline.remaining > 2 * _TAKES_OF_A_SMALL_ONE * (self.deadline.spent - start)
        if is_sampled and has_time and case.size < _SMALL and case.unit != INSTRUCTIONS.unit:
            takes += [
                [take_profiles(each, case.case, unit) for each in sides] for _ in range(_TAKES_OF_A_SMALL_ONE - 1)
            ]
        return _added_up(takes)


def _sampled_until_clear(sides: Sequence[BuiltSubject], case: Comparison) -> list[dict[str, Profile]]:
    takes = []
    for _ in range(_MOST_BRIEF_TAKES):
        takes.append([take_profiles(each, case.case, "s", brief=True) for each in sides])
        base, head = _added_up(takes)
        if any(_is_clear(*_scaled(base[name], head[name], case)) for name in base if name in head):
            break
    return [base, head]


def _added_up(takes: Sequence[Sequence[dict[str, Profile]]]) -> list[dict[str, Profile]]:
    return [
        {name: reduce(Profile.plus, (take[name] for take in side if name in take)) for name in side[0]}
        for side in zip(*takes, strict=True)
    ]


def _is_clear(base: Profile, head: Profile) -> bool:
    """Whether the frames that grew beyond doubt hold most of the slowdown."""
    return sum(each.head - each.base for each in grown_frames(base, head)) > (head.total - base.total) / 2 > 0


def _scaled(base: Profile, head: Profile, case: Comparison) -> tuple[Profile, Profile]:
    """To what the rounds gave. The machine may have changed its speed between the two profiles."""
    is_counted = case.unit == INSTRUCTIONS.unit
    is_the_same_measure = case.metric in (TIME.name, "allocated") and case.unit == base.unit
    if not (base.covers and head.covers and case.base > 0 and case.head > 0 and (is_counted or is_the_same_measure)):
        return base, head
    before = base.total / base.covers if is_counted else case.base
    after = before * case.head / case.base
    return base.with_total(before * base.covers), head.with_total(after * head.covers)
