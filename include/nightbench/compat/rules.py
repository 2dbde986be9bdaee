"""The three released ways to judge paired rounds, and their parts. All now ask the one rule."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from nightbench.analysis import rule
from nightbench.analysis.changepoints import Floats, median
from nightbench.analysis.odds import SIZES
from nightbench.analysis.rule import Policy
from nightbench.analysis.settings import MINIMUM_EFFECT
from nightbench.analysis.steps import step_policy
from nightbench.experiments.cases import PairedCase
from nightbench.experiments.pairing import as_comparison
from nightbench.experiments.screening import FALSE_ALARMS as FALSE_ALARMS_AT_NIGHT
from nightbench.findings.rulings import refutes
from nightbench.model.experiment import Case, Comparison, Outcome
from nightbench.model.measurement import Measurement, Metric

FALSE_ALARMS, FALSE_STEPS, FALSE_REPEATS, DOUBT, FEWEST_ROUNDS = 0.01, 0.001, 5e-5, 0.05, 3
PAIRED_LOOKS, STEP_LOOKS = (6, 9, 13, 20, 30, 45, 60), (3, 4, 6, 9, 13, 20, 30)
SCREENING_LOOKS, FRESH_LOOKS = (3, 4, *PAIRED_LOOKS), (4, *PAIRED_LOOKS, 90)
_MOST_ROUNDS = PAIRED_LOOKS[-1]


def trimmed_interval(differences: Floats, alpha: float) -> tuple[float, float]:
    found = rule.trimmed(differences.tolist())
    return found.mean, found.margin(alpha)


def paired_differences(before: Floats, after: Floats) -> tuple[Floats, float, bool]:
    unit, positive = abs(median(before)) or abs(median(after)) or 1.0, bool(min(before.min(), after.min()) > 0)
    return np.log(after / before) if positive else (after - before) / unit, unit, positive


def is_precise(centre: float, width: float, rounds: int) -> bool:
    return width <= abs(centre) / 4 or rounds >= STEP_LOOKS[-1]


def _compared(benchmark: str, metric: Metric, pairs: Sequence[rule.Pair], policy: Policy) -> Comparison:
    found = as_comparison((benchmark, metric.name), metric, rule.judge(pairs, metric, policy), policy)
    return found.but(rounds=len(pairs))


def judge(
    benchmark: str, metric: Metric, base: Sequence[float], head: Sequence[float], alpha: float, effect: float
) -> Comparison:
    pairs = [(float(old), float(new)) for old, new in zip(base, head, strict=True)]
    policy = Policy(effect, false_alarms=min(alpha * len(rule.LOOKS), 0.5), both_ways=True)
    return _compared(benchmark, metric.but(minimum_effect=None), pairs, policy)


def settle(
    benchmark: str, metric: Metric, pairs: Sequence[tuple[float, float]], claimed: float, effect: float
) -> Comparison | None:
    policy = step_policy(claimed, effect, 1)
    for rounds in (each for each in rule.LOOKS if each <= len(pairs)):
        if (judged := rule.judge(pairs[:rounds], metric, policy)).is_final:
            found = _compared(benchmark, metric, pairs[:rounds], policy)
            return found.but(verdict="cleared") if judged.is_answer and not found.is_change else found
    return None


@dataclass
class PairedTally:
    effect: float = MINIMUM_EFFECT
    effects: Mapping[Case, float] = field(default_factory=dict)
    claims: Mapping[Case, float | None] = field(default_factory=dict)
    rounds: int = 0
    metrics: dict[Case, Metric] = field(default_factory=dict)
    decided: dict[Case, Comparison] = field(default_factory=dict)
    broken: dict[Case, str] = field(default_factory=dict)
    slower: set[Case] = field(default_factory=set)
    _pairs: dict[Case, list[rule.Pair]] = field(default_factory=lambda: defaultdict(list))

    @property
    def undecided(self) -> list[Case]:
        return [case for case in self.metrics if case not in self.decided]

    @property
    def finished(self) -> bool:
        return self.rounds >= _MOST_ROUNDS or (self.rounds > 0 and not self.undecided)

    def add(self, base: Mapping[Case, Measurement], head: Mapping[Case, Measurement]) -> None:
        if not self.rounds:
            self.metrics = {case: found.metric for case, found in base.items() if case in head}
        self.rounds += 1
        for case in (each for each in self.undecided if each in base and each in head):
            self._pairs[case].append((base[case].value, head[case].value))
            if len(self._pairs[case]) in rule.LOOKS:
                now = self._judge(case)
                (self.slower.add if now.verdict == "worse" else self.slower.discard)(case)
                judged = rule.judge(self._pairs[case], self._metric(case), self.policy())
                if (judged.is_final and judged.is_answer) or refutes(now, self.claims.get(case), self.effect):
                    self.decided[case] = now

    def comparisons(self) -> tuple[Comparison, ...]:
        return tuple(self.decided.get(case) or self._judge(case) for case in self.metrics)

    def policy(self) -> Policy:
        cases, sizes = max(1, len(self.metrics)), not self.effects
        return Policy(self.effect, cases=cases, both_ways=True, sizes_changes=sizes, most_rounds=_MOST_ROUNDS)

    def _metric(self, case: Case) -> Metric:
        return self.metrics[case].but(minimum_effect=self.effects[case]) if case in self.effects else self.metrics[case]

    def _judge(self, case: Case) -> Comparison:
        return _compared(case[0], self._metric(case), self._pairs[case], self.policy())


@dataclass
class CaseRounds:
    """One that 60 rounds leave undecided ends as `inconclusive`. It used to count as cleared."""

    metric: Metric
    effect: float
    prior: Floats = field(default_factory=lambda: np.zeros(len(SIZES)))
    hoped_for: float = 0
    pairs: list[tuple[float, float]] = field(default_factory=list)
    fresh_from: int | None = None
    outcome: Outcome | Literal["inconclusive"] = "undecided"
    fits: Floats = field(default_factory=lambda: np.zeros(len(SIZES)))
    odds: float = 0

    def add(self, base: float, head: float) -> None:
        self.pairs.append((float(base), float(head)))
        case = PairedCase(("", self.metric.name), self.metric, self._policy, self.prior, pairs=self.pairs)
        case.update()
        self.fits, self.odds = case.fits, case.odds
        if not case.wants_rounds:
            self.outcome = "inconclusive" if case.outcome in ("undecided", "bounded") else case.outcome

    @property
    def bound(self) -> float | None:
        found = self.comparison("") if self.pairs else None
        if not found or found.is_cleared or not found.interval:
            return found.bound if found else None
        return (found.interval[1] if self.metric.better == "lower" else 1 / max(found.interval[0], 1e-9)) - 1

    def comparison(self, benchmark: str) -> Comparison:
        return _compared(benchmark, self.metric, self.pairs, self._policy)

    @property
    def _policy(self) -> Policy:
        return Policy(self.effect, FALSE_ALARMS_AT_NIGHT, most_rounds=_MOST_ROUNDS)
