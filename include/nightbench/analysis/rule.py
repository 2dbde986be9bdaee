"""The one rule that says whether a case has changed. It is a pure function of the case's paired rounds.

`compare`, screening, sweeps and bisection all use it, and differ only in their `Policy`. docs/rule.md explains it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from scipy.special import bdtrc, stdtrit

from nightbench.analysis.settings import MINIMUM_EFFECT
from nightbench.model.experiment import LOOSE_BOUND, CaseOutcome
from nightbench.model.measurement import Metric

Pair = tuple[float, float]
"""One round's values, of the base and of the head."""

LOOKS = (3, 4, 6, 8, 10, 13, 16, 20, 25, 30, 38, 48, 60, 75, 100, 130, 170, 220, 300, 400, 550, 750, 1000)
"""The only numbers of rounds at which an outcome is drawn. Looking after each round would multiply the errors."""
FEWEST_FOR_A_CHANGE = 6
_FEWEST_TO_KNOW_THE_NOISE = 13

TRIM = 0.2
"""The share of values that is set aside at each end, so that bursts of a slow machine move nothing."""
_SHOWN, _SURE = 0.05, 0.002
"""The chances of lying outside the interval that is shown, and outside the one that must rule out `LOOSE_BOUND`."""
_WITH_TWO_LEVELS = 0.1
"""The share of cases that are assumed to have noise of two levels."""
_WIDEST = math.log(10)
"""An interval whose ends are further apart says nothing."""


@dataclass(frozen=True)
class Policy:
    effect: float = MINIMUM_EFFECT
    """The smallest change that counts, unless the metric has its own."""
    false_alarms: float = 0.01
    cases: int = 1
    """The chance of any false change is shared among this many."""
    both_ways: bool = False
    """Whether rounds go on until an improvement is ruled out too."""
    enough: float = 0
    """Rounds also end, whatever the outcome, once the interval holds zero and lies within this much of it."""
    sizes_changes: bool = True
    """Whether rounds go on after a change, until its interval is within a quarter of it."""
    most_rounds: int = LOOKS[-1]


@dataclass(frozen=True)
class Judgement:
    outcome: CaseOutcome
    is_final: bool
    """Whether the policy wants no more rounds."""
    rounds: int
    base: float
    head: float
    """The base's median, and that times the ratio."""
    ratio: float | None
    """None for a change from zero."""
    interval: tuple[float, float] | None = None
    """Of the ratio. None while it is too wide to be of use."""
    bound: float | None = None
    """The slowdown that is ruled out, if it is cleared or bounded."""
    resolution: float | None = None
    """The metric's, if that sets the bound because it is more than the minimum effect."""
    is_same: bool = False
    """Whether it is cleared, and an improvement is ruled out too."""
    is_too_noisy: bool = False
    """Whether it is undecided, and would still be after several times as many rounds."""
    is_answer: bool = False
    """Whether it tells the policy what that wanted to know."""


def judge(pairs: Sequence[Pair], metric: Metric, policy: Policy) -> Judgement:
    """Rounds since the last look wait for the next one."""
    looks = [each for each in LOOKS if each <= len(pairs)]
    rounds = _Rounds(pairs[: looks[-1]] if looks else pairs, metric)
    found = rounds.figures(is_final=len(rounds.changes) >= policy.most_rounds)
    if not looks:
        return found
    effect = metric.minimum_effect or policy.effect

    # A change that one look has confirmed stands while more rounds size it, unless they contradict it.
    if rounds.shows_a_change(effect) and any(_Rounds(pairs[:each], metric).confirms(effect, policy) for each in looks):
        is_sized = rounds.margin(_SHOWN) <= abs(rounds.change) / 4 or not policy.sizes_changes
        outcome: CaseOutcome = "worse" if rounds.change > 0 else "better"
        return replace(found, outcome=outcome, is_final=found.is_final or is_sized, is_answer=True)

    if rounds.rules_out(effect):
        is_same = rounds.rules_out(effect, slower=False)
        is_answer = is_same or not (policy.both_ways or rounds.change <= -rounds.least(effect))
        bound = rounds.share(effect)
        found = replace(found, outcome="cleared", bound=bound, is_same=is_same, is_answer=is_answer)
        found = replace(found, resolution=metric.resolution if bound > effect else None)
    elif effect < LOOSE_BOUND and rounds.rules_out(LOOSE_BOUND):
        found = replace(found, outcome="bounded", bound=LOOSE_BOUND)
    elif looks[-1] >= _FEWEST_TO_KNOW_THE_NOISE:
        found = replace(found, is_too_noisy=rounds.margin(_SURE) > 2 * rounds.least(max(effect, LOOSE_BOUND)))
    is_answer = found.is_answer or (policy.enough > 0 and rounds.lies_within(policy.enough))
    return replace(found, is_answer=is_answer, is_final=found.is_final or is_answer)


class _Rounds:
    """Paired values on a scale where up is worse: logarithms, or shares of the usual size if any is not positive."""

    def __init__(self, pairs: Sequence[Pair], metric: Metric) -> None:
        base, head = zip(*pairs, strict=True)
        self.metric, self.usual, self.latest = metric, median(base), median(head)
        self.unit = abs(self.usual) or abs(self.latest) or max(map(abs, base + head)) or 1.0
        self.is_logarithmic, self.sign = min(base + head) > 0, 1 if metric.better == "lower" else -1
        self.base, self.head = ([self._scaled(each) for each in side] for side in (base, head))
        self.changes = [new - old for old, new in zip(self.base, self.head, strict=True)]
        # Values that often tie would seem to have no noise. So each is taken to be uncertain by half the smallest gap.
        gaps = [b - a for side in (self.base, self.head) for a, b in pairwise(sorted(set(side)))]
        self.is_constant, self.rounding = not gaps, (min(gaps, default=0) / 2) ** 2
        paired = trimmed(self.changes, 2 * self.rounding)
        self.change, self.margin = paired.mean, paired.margin

    def share(self, effect: float) -> float:
        """The effect, or the metric's resolution as a share of the base if that is larger."""
        return max(effect, self.metric.resolution / self.unit)

    def least(self, effect: float) -> float:
        """That share on this scale."""
        return math.log1p(self.share(effect)) if self.is_logarithmic else self.share(effect)

    def rules_out(self, size: float, slower: bool = True) -> bool:
        change = self.change if slower else -self.change
        # Equal times may be the work of a coarse clock. A size is counted exactly.
        if self.is_constant and len(self.changes) < FEWEST_FOR_A_CHANGE and not self.metric.is_counted:
            return False
        is_sure = change + self.margin(_SURE) < self.least(max(size, LOOSE_BOUND))
        return is_sure and change + self.margin(_SHOWN) < self.least(size)

    def lies_within(self, size: float) -> bool:
        margin = self.margin(_SHOWN)
        return abs(self.change) <= margin and abs(self.change) + margin < self.least(size)

    def shows_a_change(self, effect: float) -> bool:
        return abs(self.change) >= self.least(effect) and abs(self.change) > self.margin(_SHOWN)

    def confirms(self, effect: float, policy: Policy) -> bool:
        """Whether the change is beyond chance, and the later half of the rounds repeats what the first half showed."""
        count, chance = len(self.changes), policy.false_alarms / policy.cases
        if count < FEWEST_FOR_A_CHANGE or not self.shows_a_change(effect):
            return False
        if any(median(half) / self.change < 0.5 for half in (self.changes[: count // 2], self.changes[count // 2 :])):
            return False
        doubt = chance / len(LOOKS)
        return self._is_beyond_the_spread(doubt) and self._is_beyond_two_levels(chance)

    def _is_beyond_the_spread(self, doubt: float) -> bool:
        """By the pairs, or by the two sides (Yuen's test). With few rounds that is the stronger, having more values."""
        old, new = (trimmed(side, self.rounding) for side in (self.base, self.head))
        gap = math.copysign(1, self.change) * (new.mean - old.mean)
        margin = _student(2 * old.freedom, doubt) * math.sqrt(old.variance + new.variance)
        return abs(self.change) > self.margin(doubt) or gap > margin

    def _is_beyond_two_levels(self, chance: float) -> bool:
        """Noise that jumps between two levels can look steady for a while, and fakes a change in one round of four."""
        count, showing = len(self.changes), sum(each / self.change >= 0.5 for each in self.changes)
        if 2 * bdtrc(showing - 1, count, 0.25) <= chance / 2:
            return True
        # Few cases have such noise, so fewer rounds will do where nothing hints at it: neither constant values,
        # nor a value at the other side's level.
        old, new = (trimmed(side, self.rounding) for side in (self.base, self.head))
        near = 4 * math.sqrt((old.variance + new.variance) / 2 * (old.freedom + 1))
        gaps = [*(each - new.mean for each in self.base), *(each - old.mean for each in self.head)]
        return not self.is_constant and min(map(abs, gaps)) > near and 2 * 0.25**count * _WITH_TWO_LEVELS <= chance

    def figures(self, is_final: bool) -> Judgement:
        count, interval = len(self.changes), None
        ratio = self._ratio(self.change) if self.usual or not self.change else None
        if ratio is not None and count >= LOOKS[0] and 2 * (margin := self.margin(_SHOWN)) < _WIDEST:
            low, high = sorted([self._ratio(self.change - margin), self._ratio(self.change + margin)])
            interval = low, high
        head = self.latest if ratio is None else self.usual * ratio
        return Judgement("undecided", is_final, count, self.usual, head, ratio, interval)

    def _scaled(self, value: float) -> float:
        return self.sign * (math.log(value) if self.is_logarithmic else value / self.unit)

    def _ratio(self, change: float) -> float:
        if self.is_logarithmic:
            return float(f"{math.exp(min(self.sign * change, 700)):.12g}")  # so that twice as much is exactly 2
        return 1 + self.sign * change * math.copysign(1, self.usual)


class TrimmedMean(NamedTuple):
    mean: float
    variance: float
    """Of the mean."""
    freedom: int

    def margin(self, doubt: float) -> float:
        """Half the width of the interval that misses the true mean so often."""
        return _student(self.freedom, doubt) * math.sqrt(self.variance)


def trimmed(values: Sequence[float], rounding: float = 0) -> TrimmedMean:
    """By the method of Tukey and McLaughlin."""
    count, cut = len(values), int(TRIM * len(values))
    kept = sorted(values)[cut : count - cut]
    winsorised = [*[kept[0]] * cut, *kept, *[kept[-1]] * cut]
    middle, freedom = math.fsum(winsorised) / count, max(1, len(kept) - 1)
    squares = math.fsum((each - middle) ** 2 for each in winsorised) + count * rounding
    return TrimmedMean(math.fsum(kept) / len(kept), squares / len(kept) / freedom, freedom)


@cache
def _student(freedom: int, doubt: float) -> float:
    return -float(stdtrit(freedom, doubt / 2))
