"""Profiles a slowdown on both sides: where the time went, or what holds the memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from nightbench.harness.caches import WillNotBuild
from nightbench.measuring.jobs import BuiltSubject
from nightbench.model.errors import NightbenchError, TimedOut
from nightbench.model.experiment import Comparison, ProfilePair, profile_key, profile_unit
from nightbench.model.profile import Profile, grown_frames
from nightbench.model.result import Note
from nightbench.suites.contract import Event, Selection

Sides = Callable[[], Sequence[BuiltSubject]]
"""Builds the base and the head."""


@dataclass
class Profiles:
    pairs: list[ProfilePair] = field(default_factory=list)
    lacking: dict[str, str] = field(default_factory=dict)
    """Why there is none, by `profile_key`."""
    known: Sequence[ProfilePair] = ()
    """Those of an earlier search between the same subjects, which are not taken again."""

    def add(self, package: str, sides: Sides, cases: Sequence[Comparison], step: str = "") -> list[ProfilePair]:
        """Profile the first of the cases that is about time, and the first that is about memory."""
        added = []
        firsts = {profile_unit(each.metric, each.unit): each for each in reversed(cases)}
        for unit in sorted(firsts, key=lambda each: each != "s"):
            same = (each for each in self.known if (each.package, each.step, each.head.unit) == (package, step, unit))
            try:
                added.append(next(same, None) or _pair(package, sides, firsts[unit], unit).but(step=step))
            except TimedOut:
                self.lacking[profile_key(package, unit, step)] = "the budget ran out first"
            except NightbenchError as error:
                self.lacking[profile_key(package, unit, step)] = str(error).rstrip(".")
        self.pairs += added
        return added


def _pair(package: str, sides: Sides, case: Comparison, unit: str | None) -> ProfilePair:
    """The profiles of the process whose frames grew most."""
    if unit is None:
        raise NightbenchError(f"profiles show time and memory, and this is the {case.metric}")
    found: list[dict[str, Profile]] = []
    for side in sides():
        events = list(_profile(side, case, unit))
        found.append({each.process: each for each in events if isinstance(each, Profile) and each.unit == unit})
        if not found[-1]:
            unable = f"this suite takes no profiles of {'time' if unit == 's' else 'memory'}"
            raise NightbenchError(next((each.text for each in events if isinstance(each, Note)), unable))
    base, head = found
    pairs = [ProfilePair(package=package, base=base[name], head=head[name]) for name in base if name in head]
    if not pairs:
        raise NightbenchError("no process was caught at work on both sides")
    return max(pairs, key=lambda pair: sum(each.head - each.base for each in grown_frames(pair.base, pair.head)))


def _profile(side: BuiltSubject, case: Comparison, unit: str) -> Iterator[Event]:
    bench = side.bench
    bench.deadline.check()
    job = bench.job(side.environment, selection=Selection.of([case.case]))
    return bench.suite.profile(job) if unit == "s" else bench.suite.allocations(job, partial(_memray, side))


def _memray(side: BuiltSubject) -> Path:
    try:
        return side.bench.tools(side.environment, ["memray"]).site_packages
    except WillNotBuild as error:
        raise NightbenchError(f"memray could not be installed. {error}") from None
