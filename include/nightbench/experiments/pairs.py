"""Two subjects that can be built and run side by side."""

import logging
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple, Protocol

from nightbench.experiments.footprints import FootprintBook, PairedFootprints
from nightbench.experiments.rounds import Side, disagreement, one_round
from nightbench.harness.builds import DiskFull
from nightbench.harness.caches import WillNotBuild
from nightbench.harness.deadline import Deadline, enforced
from nightbench.harness.repositories import REMEDY
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.model.errors import NightbenchError, StoreError, TimedOut
from nightbench.model.experiment import Case
from nightbench.model.measurement import Metric
from nightbench.model.result import Omission
from nightbench.model.rounds import SIDES, Builds, Obstacle, SideName
from nightbench.model.subject import Subject, version_changes
from nightbench.suites.contract import Selection

log = logging.getLogger(__name__)


class SideValues(NamedTuple):
    """What one side gave in one round."""

    values: Mapping[Case, float]
    metrics: Mapping[Case, Metric] = {}
    omissions: tuple[Omission, ...] = ()
    timed_out: bool = False


class RoundValues(NamedTuple):
    base: SideValues
    head: SideValues
    seconds: float
    disagreement: str | None = None


class SubjectPair(Protocol):
    @property
    def measures_all(self) -> bool:
        """Whether a round costs the same whichever cases it asks for."""

    @property
    def gives_all_metrics(self) -> bool:
        """Whether a round that measures one of a benchmark's cases gives its others too."""

    def build(self, afresh: bool) -> Builds | Obstacle:
        """Build both sides, or take them from the cache. With `afresh`, they come out alike."""

    def round(self, selection: Selection) -> RoundValues:
        """It raises TimedOut if the budget ends, and for nothing that a side does."""

    def footprints(self, benchmarks: Collection[str]) -> PairedFootprints:
        """Of the sides as they are built."""


def rebuilt(bench: Bench, subject: Subject) -> BuiltSubject:
    """A recorded subject, built from its pins."""
    bench, built = bench.built(subject.pins)
    if "python" in (subject.parts or {}) and built.subject.python != subject.python:
        raise WillNotBuild(f"Its Python {subject.python} has been replaced by {built.subject.python}")
    return BuiltSubject(bench, replace(built, subject=built.subject.but(requirements=subject.requirements)))


@dataclass
class BenchPair:
    bench: Bench
    """Its deadline is the budget."""
    makers: Sequence[Callable[[], BuiltSubject]]
    """For the base and the head. They are called only if a round is needed."""
    not_before: datetime
    """Builds that were both made since then are alike."""
    longest: float | None = None
    """The seconds that one side may take in a round, if that is less than the suite's timeout."""
    known_as: str | None = None
    """The base's name for the head's only benchmark."""
    book: FootprintBook = field(default_factory=FootprintBook)
    _sides: dict[SideName, BuiltSubject] = field(default_factory=dict)

    @property
    def measures_all(self) -> bool:
        return self.bench.suite.measures_all

    @property
    def gives_all_metrics(self) -> bool:
        return self.bench.suite.gives_all_metrics

    def build(self, afresh: bool) -> Builds | Obstacle:
        for name, make in reversed([*zip(SIDES, self.makers, strict=True)]):
            self.bench.deadline.check()
            if name not in self._sides and (obstacle := self._built(name, make)):
                return obstacle
        before = [self._sides[name].environment.toolchain for name in SIDES]
        for name in self._stale() if afresh else ():
            log.info("Building the %s afresh, so that both sides are built alike", name)
            with self.bench.deadline.paused():  # or a long build would keep every change from being confirmed
                if obstacle := self._built(name, self._afresh(self._sides[name])):
                    return obstacle
        old, new = after = [self._sides[name].environment.toolchain for name in SIDES]
        changes = (version_changes(dict.fromkeys(b, "unrecorded") | a, b) for a, b in zip(before, after, strict=True))
        return Builds(
            id=" ".join(each.record.id for name in SIDES for each in self._sides[name].environment.builds),
            are_alike=afresh or not self._stale(),
            differ_in_toolchain=any(old[tool] != new[tool] for tool in old.keys() & new.keys()),
            toolchain_changes=tuple(dict.fromkeys(each for found in changes for each in found)),
        )

    def round(self, selection: Selection) -> RoundValues:
        budget, start = self.bench.deadline, time.monotonic()
        base, head = (
            Side(replace(bench, deadline=budget), environment, longest=self.longest)
            for bench, environment in map(self._sides.__getitem__, SIDES)
        )
        head.known_as = self.known_as
        try:
            with enforced(Deadline(base.allowance.seconds + head.allowance.seconds, within=budget)):
                one_round([base, head], selection)
        except TimedOut:
            name, side = max(zip(SIDES, (base, head), strict=True), key=lambda each: each[1].allowance.spent)
            raise RoundCutShort(str(budget.error()), name, side.allowance.spent) from None
        return RoundValues(_values(base, base), _values(head, base), time.monotonic() - start, disagreement(base, head))

    def footprints(self, benchmarks: Collection[str]) -> PairedFootprints:
        if self.known_as:
            return PairedFootprints()
        return self.book.of([self._sides[name] for name in SIDES], benchmarks, self.bench.deadline)

    def _built(self, name: SideName, make: Callable[[], BuiltSubject]) -> Obstacle | None:
        try:
            self._sides[name] = make()
        except (DiskFull, StoreError):
            raise
        except NightbenchError as error:
            self.bench.deadline.check()
            reason = self.bench.context.explain(error).replace(REMEDY, "")
            return Obstacle(side=name, reason=reason, is_in_the_build=True)
        return None

    def _afresh(self, side: BuiltSubject) -> Callable[[], BuiltSubject]:
        bench = replace(side.bench, not_before=self.not_before, deadline=Deadline(side.bench.suite.settings.timeout))
        return lambda: bench.built_again(side.environment)

    def _stale(self) -> list[SideName]:
        """The sides with an old build. One that both share can make no difference between them."""
        builds = {name: self._sides[name].environment.builds for name in SIDES}
        shared = {each.folder for each in builds["base"]} & {each.folder for each in builds["head"]}
        return [
            name
            for name in SIDES
            if any(each.record.is_older_than(self.not_before) for each in builds[name] if each.folder not in shared)
        ]


class RoundCutShort(TimedOut):
    """The budget ended during a round, of which one side had taken so many seconds."""

    def __init__(self, message: str, side: SideName, seconds: float) -> None:
        super().__init__(message)
        self.side, self.seconds = side, seconds


def _values(side: Side, base: Side) -> SideValues:
    redact = side.bench.context.redact
    return SideValues(
        {case: side.value(case, base) for case in side.found},
        {case: each.metric for case, each in side.found.items()},
        tuple(each.but(reason=redact(each.reason)) for each in side.omitted),
        side.timed_out,
    )
