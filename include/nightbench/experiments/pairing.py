"""One experiment between two subjects: its cases, their rounds so far, and what the rule says of each.

All of it follows from the log of rounds, so it goes on where any earlier one with the same subjects stopped.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from nightbench.analysis.rule import Judgement, Policy, judge
from nightbench.experiments.cases import PairedCase
from nightbench.experiments.logbook import RoundLog
from nightbench.experiments.pairs import RoundValues, SubjectPair
from nightbench.model.experiment import Case, Comparison, FootprintRounds, Outcome, unqualified
from nightbench.model.measurement import Metric
from nightbench.model.result import Omission
from nightbench.model.rounds import SIDES, Builds, LoggedRound, Obstacle, SideName
from nightbench.model.subject import VersionChange
from nightbench.suites.contract import Selection

_MOST_EMPTY_ROUNDS = 6
"""Rounds in a row in which a side gives nothing at all. A timeout counts for three."""
_ROUNDS_WITH_AN_OLD_TOOLCHAIN = 13
"""They show what a new toolchain has changed, and clear nothing."""


class Pairing:
    def __init__(self, pair: SubjectPair, log: RoundLog, retries: datetime | None = None) -> None:
        """What failed to build or run before `retries` is tried again."""
        self.pair, self.log = pair, log
        self.cases: dict[Case, PairedCase] = {}
        self._failures_from = sum(each.time < retries for each in log.rounds) if retries else 0
        self._builds: Builds | None = None
        """Those in use, once a round has needed them."""
        self._alike: set[str] = {each.builds.id for each in log.rounds if each.builds.are_alike and not each.obstacle}
        self._has_old_toolchain = any(each.builds.differ_in_toolchain for each in log.rounds)
        self._empty: dict[SideName, int] = {}
        self.obstacle: Obstacle | None = None
        self.disagreement: str | None = None
        self.files: tuple[str, str] | None = None
        """A digest of each side's, once footprints have been taken."""
        self._recount_trouble()

    def ask(self, cases: Iterable[PairedCase]) -> None:
        added = {each.case: each for each in cases}
        self.cases |= added
        self._replay(added)

    def take_footprints(self, cases: Collection[PairedCase]) -> None:
        """Those that are the same code then want no rounds."""
        if cases and not self.obstacle and (self._builds or self._is_built(afresh=False)):
            found = self.pair.footprints({unqualified(each.case[0]) for each in cases})
            self.files = found.files
            for each in cases:
                each.footprints = found.benchmarks.get(unqualified(each.case[0]))

    def rounds_to_keep(self, case: PairedCase) -> FootprintRounds | None:
        """For later subjects with the same footprints. The rounds of the same code say nothing of other subjects."""
        if not case.footprints:
            return None
        if case.has_one_footprint or self.disagreement or (self._has_old_toolchain and not self._alike):
            return FootprintRounds(footprints=case.footprints)
        return FootprintRounds(footprints=case.footprints, pairs=tuple(case.pairs), until=case.measured)

    @property
    def waiting(self) -> list[PairedCase]:
        return [] if self.obstacle or self.disagreement else [each for each in self.cases.values() if each.wants_rounds]

    @property
    def must_build_afresh(self) -> bool:
        """No change counts between builds of different times, and no clearing between those of different toolchains."""
        if (
            self._alike
            or self.disagreement
            or (self.obstacle and (self.obstacle.is_in_the_build or self.obstacle.side == "base"))
        ):
            return False
        if self._has_old_toolchain and (len(self.log.rounds) >= _ROUNDS_WITH_AN_OLD_TOOLCHAIN or not self.waiting):
            return True
        return any(each.outcome in ("worse", "better") or each.missing_on == "head" for each in self.cases.values())

    @property
    def is_finished(self) -> bool:
        return not self.waiting and not self.must_build_afresh

    @property
    def toolchain_changes(self) -> tuple[VersionChange, ...]:
        return next((each.builds.toolchain_changes for each in self.log.rounds if each.builds.toolchain_changes), ())

    def outcome(self, case: PairedCase) -> Outcome:
        """The footprints' or else the rule's, if the builds and the answers let it stand."""
        if case.is_same_code and not self.disagreement:
            return "same code"
        is_in_doubt = not self._alike and (self._has_old_toolchain or case.outcome in ("worse", "better"))
        return "undecided" if is_in_doubt or self.disagreement else case.outcome

    def fails_on_the_head(self, case: PairedCase) -> bool:
        return case.missing_on == "head" and bool(self._alike)

    def comparison(self, case: PairedCase) -> Comparison | None:
        if not (found := case.judgement):
            return None
        if self.outcome(case) == "same code":
            figures = as_comparison(case.case, case.metric, replace(found, bound=None, resolution=None), case.policy)
            return figures.but(verdict="same", is_cleared=True, is_too_noisy=False, basis="same code")
        if self.outcome(case) != found.outcome:
            found = replace(found, outcome="undecided", bound=None, resolution=None, is_same=False)
        comparison = as_comparison(case.case, case.metric, found, case.policy)
        was_missed = comparison.is_change and (case.has_one_footprint or case.contradicts_its_footprint)
        return comparison.but(footprint_missed=was_missed)

    def change_with_replaced_builds(self, case: PairedCase) -> Comparison | None:
        """The change that the case showed until its sides were built afresh, if any."""
        if not case.replaced_pairs:
            return None
        found = as_comparison(case.case, case.metric, judge(case.replaced_pairs, case.metric, case.policy), case.policy)
        return found if found.is_change else None

    def build_afresh(self) -> None:
        before = self._builds
        if self._is_built(afresh=True):
            assert self._builds
            if before and before.id != self._builds.id:  # its files have changed, and so may the footprints
                for each in (each for each in self.cases.values() if not each.is_same_code):
                    each.footprints, each.carried = None, None
            self._add(LoggedRound(time=datetime.now(UTC), builds=self._builds))

    def measure(self, selection: Selection) -> RoundValues | None:
        """Run one round, unless a side will not build."""
        if not self._builds and not self._is_built(afresh=False):
            return None
        assert self._builds
        if self._alike and not self._builds.are_alike and self._builds.id not in self._alike:
            self.build_afresh()  # these are another worker's builds, or were made again since
            if self.obstacle:
                return None
        return self.pair.round(selection)

    def record(self, found: RoundValues, cases: Sequence[Case]) -> None:
        assert self._builds
        sides = found.base, found.head
        self._add(
            LoggedRound(
                time=datetime.now(UTC),
                builds=self._builds.but(toolchain_changes=()),
                values=tuple((case, found.base.values.get(case), found.head.values.get(case)) for case in cases),
                omissions=(found.base.omissions, found.head.omissions),
                timed_out=tuple(name for name, side in zip(SIDES, sides, strict=True) if side.timed_out),
                disagreement=found.disagreement,
            )
        )

    def _is_built(self, afresh: bool) -> bool:
        """A build gets two tries, since it may need the network."""
        for _ in range(2):
            if isinstance(built := self.pair.build(afresh), Builds):
                self._builds = built
                return True
        assert isinstance(built, Obstacle)
        self._add(LoggedRound(time=datetime.now(UTC), obstacle=built))
        return False

    def _add(self, found: LoggedRound) -> None:
        self.log.add(found)
        self._note_trouble(found, len(self.log.rounds) - 1)
        self._has_old_toolchain |= found.builds.differ_in_toolchain
        if found.builds.are_alike and not found.obstacle and found.builds.id not in self._alike:
            self._alike.add(found.builds.id)
            self._recount_trouble()
            self._replay(self.cases)
            return
        for each in self._count(found, len(self.log.rounds) - 1, self.cases):
            each.update()

    def _replay(self, cases: dict[Case, PairedCase]) -> None:
        for each in cases.values():
            each.replaced_pairs, each.misses, each.judgement = [], [], None
            each.pairs, each.measured = ([*each.carried.pairs], each.carried.until) if each.carried else ([], None)
        for number, found in enumerate(self.log.rounds):
            self._count(found, number, cases)
        for each in cases.values():
            each.update()

    def _count(self, found: LoggedRound, number: int, cases: dict[Case, PairedCase]) -> list[PairedCase]:
        """Give the round's values to their cases, and return those."""
        is_replaced = self._is_replaced(found)
        counted = []
        for key, base, head in found.values:
            if not (case := cases.get(key)):
                continue
            if case.carried and case.carried.until and found.time <= case.carried.until and not is_replaced:
                continue  # it is among those
            counted.append(case)
            if base is not None and head is not None:
                (case.replaced_pairs if is_replaced else case.pairs).append((base, head))
                case.misses, case.measured = [], found.time
            elif number >= self._failures_from and not is_replaced:
                absent = tuple(name for name, value in zip(SIDES, (base, head), strict=True) if value is None)
                case.misses += [absent] * (2 if found.timed_out else 1)
                for name, omissions in zip(SIDES, found.omissions, strict=True):
                    if name in case.misses[-1] and (reason := _reason(key, omissions)):
                        case.reasons[name] = reason
        return counted

    def _is_replaced(self, found: LoggedRound) -> bool:
        return bool(self._alike and found.values) and found.builds.id not in self._alike

    def _recount_trouble(self) -> None:
        self.obstacle, self.disagreement, self._empty = None, None, dict.fromkeys(SIDES, 0)
        for number, each in enumerate(self.log.rounds):
            self._note_trouble(each, number)

    def _note_trouble(self, found: LoggedRound, number: int) -> None:
        if number < self._failures_from or self._is_replaced(found):
            return
        self.obstacle, self.disagreement = found.obstacle or self.obstacle, self.disagreement or found.disagreement
        for place, name in enumerate(SIDES if found.values else ()):
            is_empty = all(each[1 + place] is None for each in found.values)
            self._empty[name] = self._empty[name] + (3 if name in found.timed_out else 1) if is_empty else 0
            if self._empty[name] >= _MOST_EMPTY_ROUNDS and (not self.obstacle or name == "head"):
                reason = next((each.reason for each in found.omissions[place]), "it gave no value")
                self.obstacle = Obstacle(side=name, reason=reason)


def _reason(case: Case, omissions: Sequence[Omission]) -> Omission | None:
    """The benchmark's own omission or, since a crash takes the rest of its round along, the last failure."""
    own = (each for each in omissions if each.benchmark == unqualified(case[0]))
    return next(own, None) or next((each for each in reversed(omissions) if each.failed), None)


def as_comparison(case: Case, metric: Metric, found: Judgement, policy: Policy) -> Comparison:
    comparison = Comparison(
        benchmark=case[0],
        metric=metric.name,
        unit=metric.unit,
        base=found.base,
        head=found.head,
        ratio=found.ratio,
        interval=found.interval,
        verdict="inconclusive",
        rounds=found.rounds,
        bound=found.bound,
        resolution=found.resolution,
        is_too_noisy=found.is_too_noisy,
    )
    if found.outcome in ("worse", "better"):
        return comparison.but(verdict=found.outcome)
    if found.outcome == "cleared" and (found.is_same or not policy.both_ways):
        return comparison.but(verdict="same" if policy.both_ways else "cleared", is_cleared=True)
    return comparison.but(is_cleared=found.outcome == "cleared")
