"""Decides, round by round, whether head differs from base. docs/compare.md gives the method and how well it does."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from nightbench.analysis.changepoints import Floats, median
from nightbench.analysis.settings import MINIMUM_EFFECT
from nightbench.model.experiment import Case, Comparison, Verdict
from nightbench.model.measurement import Measurement, Metric

FALSE_ALARMS = 0.01
"""The chance of any false verdict in a whole comparison."""

LOOKS = (6, 9, 13, 20, 30, 45, 60)
"""The only rounds after which a verdict is drawn. Looking after each one would multiply the false alarms."""

TRIM = 0.2
FEWEST_ROUNDS = 3
_NARROW_ENOUGH, _WIDEST = 0.08, 0.25
_ROUNDS_FOR_PRECISION = 30


def trimmed_interval(differences: Floats, alpha: float) -> tuple[float, float]:
    """The trimmed mean and the half-width of its interval (Tukey and McLaughlin), which slow bursts barely move."""
    ordered = np.sort(differences)
    cut = int(TRIM * len(ordered))
    kept = ordered[cut : len(ordered) - cut]
    winsorised = np.clip(ordered, kept[0], kept[-1])
    error = math.sqrt(float(winsorised.var()) * len(ordered) / len(kept) / (len(kept) - 1))
    return float(kept.mean()), error * float(stdtrit(len(kept) - 1, 1 - alpha / 2))


def paired_differences(before: Floats, after: Floats) -> tuple[Floats, float, bool]:
    """Each round's log ratio, the usual size, and True. If a value is not positive: shares of that size, and False."""
    unit = abs(median(before)) or abs(median(after)) or 1.0
    positive = bool(min(before.min(), after.min()) > 0)
    return np.log(after / before) if positive else (after - before) / unit, unit, positive


def is_precise(centre: float, width: float, rounds: int) -> bool:
    """Whether a change's interval, in log ratios, is narrow enough to be worth printing."""
    return width <= min(max(abs(centre) / 4, _NARROW_ENOUGH), _WIDEST) or rounds >= _ROUNDS_FOR_PRECISION


def judge(
    benchmark: str, metric: Metric, base: Sequence[float], head: Sequence[float], alpha: float, effect: float
) -> Comparison:
    """`base` and `head` hold one value for each round."""
    before, after = np.asarray(base), np.asarray(head)
    usual = abs(median(before))
    differences, unit, positive = paired_differences(before, after)
    centre, width = trimmed_interval(differences, alpha) if len(base) >= FEWEST_ROUNDS else (median(differences), 0.0)
    low, ratio, high = (math.exp(min(x, 700)) if positive else 1 + x for x in (centre - width, centre, centre + width))
    effect = max(effect, metric.resolution / unit)

    verdict: Verdict = "inconclusive"
    if len(base) >= FEWEST_ROUNDS:
        if 1 - effect <= low and high <= 1 + effect:
            verdict = "same"
        elif (low > 1 or high < 1) and abs(ratio - 1) >= effect:
            verdict = "worse" if (ratio > 1) == (metric.better == "lower") else "better"
    has_ratio = bool(usual) or ratio == 1
    return Comparison(
        benchmark=benchmark,
        metric=metric.name,
        unit=metric.unit,
        base=median(before),
        head=median(after),
        ratio=ratio if has_ratio else None,
        interval=(low, high) if has_ratio and len(base) >= FEWEST_ROUNDS else None,
        verdict=verdict,
        rounds=len(base),
    )


def refutes(comparison: Comparison, claimed: float | None, effect: float) -> bool:
    """Whether it rules out the ratio that a night suggested, and shows no change of its own worth waiting for."""
    if claimed is None or comparison.interval is None or comparison.ratio is None:
        return False
    low, high = comparison.interval
    return (
        high < claimed and comparison.ratio < 1 + effect
        if claimed > 1
        else low > claimed and comparison.ratio > 1 - effect
    )


@dataclass
class PairedTally:
    """The rounds so far. Each case leaves the comparison as soon as it has its verdict."""

    effect: float = MINIMUM_EFFECT
    effects: Mapping[Case, float] = field(default_factory=dict)
    """For cases with a minimum effect of their own."""
    claims: Mapping[Case, float | None] = field(default_factory=dict)
    """Ratios to check. A case also leaves once its claim is refuted."""
    rounds: int = 0
    metrics: dict[Case, Metric] = field(default_factory=dict)
    decided: dict[Case, Comparison] = field(default_factory=dict)
    broken: dict[Case, str] = field(default_factory=dict)
    """The cases that run on the base and fail on the head, each with the reason."""
    slower: set[Case] = field(default_factory=set)
    """The cases that were `worse` at their latest look, also while they are measured on."""
    _pairs: dict[Case, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))

    @property
    def undecided(self) -> list[Case]:
        return [case for case in self.metrics if case not in self.decided]

    @property
    def finished(self) -> bool:
        return self.rounds >= LOOKS[-1] or (self.rounds > 0 and not self.undecided)

    def add(self, base: Mapping[Case, Measurement], head: Mapping[Case, Measurement]) -> None:
        """The first round fixes the cases: those that both sides gave."""
        if not self.rounds:
            self.metrics = {case: found.metric for case, found in base.items() if case in head}
        self.rounds += 1
        for case in self.undecided:
            if case in base and case in head:
                self._pairs[case].append((base[case].value, head[case].value))
                if len(self._pairs[case]) in LOOKS:
                    now = self._judge(case)
                    (self.slower.add if now.verdict == "worse" else self.slower.discard)(case)
                    if self._is_final(now) or refutes(now, self.claims.get(case), self.effect):
                        self.decided[case] = now

    def comparisons(self) -> tuple[Comparison, ...]:
        """If time ran out between two looks, this last look takes the place of the next."""
        return tuple(self.decided.get(case) or self._judge(case) for case in self.metrics)

    def _is_final(self, found: Comparison) -> bool:
        """A change is measured on until its interval means something, unless only its verdict is wanted."""
        if found.is_change and found.interval and min(found.interval) > 0 and not self.effects:
            low, high = map(math.log, found.interval)
            return is_precise((high + low) / 2, (high - low) / 2, found.rounds)
        return found.verdict != "inconclusive"

    def _judge(self, case: Case) -> Comparison:
        base, head = zip(*self._pairs[case], strict=True)
        alpha = FALSE_ALARMS / len(self.metrics) / len(LOOKS)
        effect = self.effects.get(case) or self.metrics[case].minimum_effect or self.effect
        return judge(case[0], self.metrics[case], base, head, alpha, effect)
