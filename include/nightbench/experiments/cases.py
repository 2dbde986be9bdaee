"""One case of an experiment: its rounds, its footprints, and whether it wants more rounds."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np

from nightbench.analysis.changepoints import Floats
from nightbench.analysis.odds import SIZES, log_odds, round_fits
from nightbench.analysis.rule import LOOKS, Judgement, Pair, Policy, judge
from nightbench.model.experiment import Case, CaseOutcome, FootprintRounds
from nightbench.model.measurement import Metric
from nightbench.model.result import Omission
from nightbench.model.rounds import SideName

MOST_MISSES = 3
"""Rounds in a row that may fail to give a case before it gets no more. A timeout counts for two."""
_A_JUMP = 2.5
"""The fit from which a change is likely enough to doubt a footprint: about two and a half sigmas."""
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
    """What the history suggests. It orders the work, and can call for rounds, but enters none of their outcomes."""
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
    footprints: tuple[str, str] | None = None
    carried: FootprintRounds | None = None
    """Its rounds between other subjects that had the same two footprints."""
    rounds_to_check: int = 0
    """What it gets even if it is the same code."""
    contradicts_its_footprint: bool = False
    """Whether a change would, since other subjects with these footprints have been cleared."""

    @property
    def outcome(self) -> CaseOutcome:
        return self.judgement.outcome if self.judgement else "undecided"

    @property
    def wants_rounds(self) -> bool:
        if self.is_same_code and len(self.pairs) >= self.rounds_to_check:
            return False
        return len(self.misses) < MOST_MISSES and not (self.judgement and self.judgement.is_final)

    @property
    def has_one_footprint(self) -> bool:
        return self.footprints is not None and self.footprints[0] == self.footprints[1]

    @property
    def is_same_code(self) -> bool:
        """Whether both sides have one footprint, and neither its history nor its rounds put that in doubt."""
        if not self.has_one_footprint or self.outcome in ("worse", "better") or self.missing_on:
            return False
        return self.outcome == "cleared" or not self.jump

    @cached_property
    def jump(self) -> float:
        return jump_in(self.prior + self.fits, self.policy.both_ways)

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
        for name in ("fits", "odds", "jump"):
            vars(self).pop(name, None)


def jump_in(fits: Floats, both_ways: bool) -> float:
    """The size of change that the fits point to, in minimum effects, or 0 if they point to none."""
    fits = fits if both_ways else np.where(SIZES > 0, fits, 0)
    return abs(float(SIZES[fits.argmax()])) if fits.max() > _A_JUMP else 0
