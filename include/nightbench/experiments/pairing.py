"""One experiment between two subjects: its cases, their rounds so far, and what the rule says of each.

All of it follows from the log of rounds, so it goes on where any earlier one with the same subjects stopped.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from nightbench.analysis.changepoints import Floats
from nightbench.analysis.odds import SIZES, log_odds, round_fits
from nightbench.analysis.rule import LOOKS, Judgement, Pair, Policy, judge
from nightbench.experiments.logbook import RoundLog
from nightbench.experiments.pairs import RoundValues, SubjectPair
from nightbench.model.experiment import Case, CaseOutcome, Comparison, unqualified
from nightbench.model.measurement import Metric
from nightbench.model.result import Omission
from nightbench.model.rounds import SIDES, Builds, LoggedRound, Obstacle, SideName
from nightbench.model.subject import VersionChange
from nightbench.suites.contract import Selection

MOST_MISSES = 3
"""Rounds in a row that may fail to give a case before it gets no more. A timeout counts for two."""
_MOST_EMPTY_ROUNDS = 6
"""Rounds in a row in which a side gives nothing at all. A timeout counts for three."""
_ROUNDS_WITH_AN_OLD_TOOLCHAIN = 13
"""They show what a new toolchain has changed, and clear nothing."""
_SMALL = 3
"""In minimum effects."""
_FOR_AN_IMPROVEMENT = -3.0
"""In log odds: an improvement matters less than a slowdown."""


@dataclass
class PairedCase:
    case: Case
    metric: Metric
    policy: Policy
    prior: Floats = field(default_factory=lambda: np.zeros(len(SIZES)))
    """What the history suggests. It orders the work, and enters no outcome."""
    seconds: float | None = None
    """What it adds to a round."""
    least_odds: float = -math.inf
    """For a case that must keep its place in the order until it is decided."""
    pairs: list[Pair] = field(default_factory=list)
    replaced_pairs: list[Pair] = field(default_factory=list)
    """Those of builds that building afresh has replaced."""
    misses: list[tuple[SideName, ...]] = field(default_factory=list)
    """The sides that gave no value, in each round since the last that had both."""
    reasons: dict[SideName, Omission] = field(default_factory=dict)
    measured: datetime | None = None
    judgement: Judgement | None = None

    @property
    def outcome(self) -> CaseOutcome:
        return self.judgement.outcome if self.judgement else "undecided"

    @property
    def wants_rounds(self) -> bool:
        return len(self.misses) < MOST_MISSES and not (self.judgement and self.judgement.is_final)

    @property
    def missing_on(self) -> SideName | None:
        """The side on which it has never run, if it has had its tries and ran on the other in each."""
        is_lopsided = not self.pairs and len(self.misses) >= MOST_MISSES and len({*self.misses}) == 1
        return self.misses[0][0] if is_lopsided and len(self.misses[0]) == 1 else None

    @cached_property
    def fits(self) -> Floats:
        effect = self.metric.minimum_effect or self.policy.effect
        return round_fits(self.pairs, self.metric, effect) if self.pairs else np.zeros(len(SIZES))

    @cached_property
    def odds(self) -> float:
        """The log odds of a change."""
        found = self.prior + self.fits
        if self.policy.both_ways:
            return max(log_odds(found, 0), self.least_odds)
        # A small improvement would take many rounds from the search for slowdowns.
        found = np.where((SIZES < 0) & (SIZES > -_SMALL), np.minimum(found, 0), found)
        return max(log_odds(found, _FOR_AN_IMPROVEMENT), self.least_odds)

    def update(self) -> None:
        """Bring the judgement and the odds up to date with the rounds."""
        count, known = len(self.pairs), self.judgement.rounds if self.judgement else 0
        if count and (count <= LOOKS[0] or any(known < look <= count for look in LOOKS)):
            self.judgement = judge(self.pairs, self.metric, self.policy)
        for name in ("fits", "odds"):
            vars(self).pop(name, None)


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
        self._recount_trouble()

    def ask(self, cases: Iterable[PairedCase]) -> None:
        added = {each.case: each for each in cases}
        self.cases |= added
        self._replay(added)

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

    def outcome(self, case: PairedCase) -> CaseOutcome:
        """The rule's, if the builds and the answers let it stand."""
        is_in_doubt = not self._alike and (self._has_old_toolchain or case.outcome in ("worse", "better"))
        return "undecided" if is_in_doubt or self.disagreement else case.outcome

    def fails_on_the_head(self, case: PairedCase) -> bool:
        return case.missing_on == "head" and bool(self._alike)

    def comparison(self, case: PairedCase) -> Comparison | None:
        if not (found := case.judgement):
            return None
        if self.outcome(case) != found.outcome:
            found = replace(found, outcome="undecided", bound=None, resolution=None, is_same=False)
        return as_comparison(case.case, case.metric, found, case.policy)

    def change_with_replaced_builds(self, case: PairedCase) -> Comparison | None:
        """The change that the case showed until its sides were built afresh, if any."""
        if not case.replaced_pairs:
            return None
        found = as_comparison(case.case, case.metric, judge(case.replaced_pairs, case.metric, case.policy), case.policy)
        return found if found.is_change else None

    def build_afresh(self) -> None:
        if self._is_built(afresh=True):
            assert self._builds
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
            each.pairs, each.replaced_pairs, each.misses, each.judgement = [], [], [], None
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
