"""The rule's errors and speed in its four uses, on simulated rounds through the real driver. The figures are synthetic.

Each use has the product's own policy. Every value is a process of its own, so a burst hits one side alone.
"""

import argparse
import math
import random
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from nightbench.analysis.rule import Policy
from nightbench.analysis.steps import apparent_steps, may_hide_a_step, step_policy
from nightbench.experiments.cases import PairedCase
from nightbench.experiments.comparison import compare_policy
from nightbench.experiments.driver import RoundDriver
from nightbench.experiments.footprints import PairedFootprints
from nightbench.experiments.logbook import RoundLog
from nightbench.experiments.pairing import Pairing
from nightbench.experiments.pairs import RoundValues, SideValues
from nightbench.experiments.screening import screening_policy
from nightbench.experiments.symptoms import search_policy
from nightbench.model.measurement import TIME
from nightbench.model.rounds import Builds
from nightbench.suites.contract import Selection

BENCHMARKS, EFFECT = 30, 0.03

Noise = Callable[[random.Random, float], float]
"""Gives one measured value of a true one."""


def spread(sigma: float, bursts: float = 0) -> Noise:
    return lambda dice, true: (
        true * dice.lognormvariate(0, sigma) * (dice.uniform(1.5, 3) if dice.random() < bursts else 1)
    )


SHARED_MACHINE = "3 to 5%, bursts"
NOISES: dict[str, Noise] = {
    "2%": spread(0.02),
    SHARED_MACHINE: lambda dice, true: spread(dice.uniform(0.03, 0.05), 0.11)(dice, true),
    "15%, bursts": spread(0.15, 0.11),
    "50%, bursts": spread(0.5, 0.11),
    "ties: ticks of 5%": lambda dice, true: round(20 * spread(0.02, 0.11)(dice, true)) / 20,
    "ties: two values": lambda dice, true: true * dice.choice([1, 2]),
}
USES: dict[str, Callable[[int], Policy]] = {
    "compare": lambda cases: replace(compare_policy(EFFECT), cases=cases),
    "screening": lambda cases: screening_policy(EFFECT, cases),
    "sweep": lambda cases: step_policy(math.log(1.1), EFFECT, cases),
    "bisection": lambda _: search_policy(math.sqrt(1.1) - 1, rounds_of_the_whole=0),
}
"""By the number of cases. The sweep checks, and the bisection looks for, a slowdown of 10%."""


@dataclass
class SimulatedRounds:
    dice: random.Random
    noise: Noise
    ratios: Sequence[float]
    measures_all = True
    gives_all_metrics = False

    def build(self, afresh: bool) -> Builds:
        return Builds()

    def footprints(self, benchmarks: Collection[str]) -> PairedFootprints:
        return PairedFootprints()

    def round(self, selection: Selection) -> RoundValues:
        cases = sorted(selection.exactly or ())
        base = {case: self.noise(self.dice, 1) for case in cases}
        head = {case: self.noise(self.dice, self.ratios[int(case[0])]) for case in cases}
        return RoundValues(SideValues(base), SideValues(head), 1)


def experiment(
    dice: random.Random, noise: Noise, policy: Policy, ratios: Sequence[float], budget: int
) -> list[PairedCase]:
    """One case for each true ratio, and at most `budget` rounds."""
    pairing = Pairing(SimulatedRounds(dice, noise, ratios), RoundLog())
    pairing.ask(PairedCase((str(number), "time"), TIME, policy) for number in range(len(ratios)))
    RoundDriver([pairing]).run(until=lambda: len(pairing.log.rounds) >= budget)
    return list(pairing.cases.values())


def wrongly_cleared(dice: random.Random, noise: Noise, use: str, trials: int, budget: int) -> float:
    """The share of true slowdowns of 10% that end cleared or the same."""
    found = experiment(dice, noise, USES[use](BENCHMARKS), [1.1] * trials, budget)
    return statistics.mean(each.outcome == "cleared" for each in found)


def false_alarms(dice: random.Random, noise: Noise, use: str, trials: int, budget: int) -> float:
    """The share of whole comparisons of unchanged code in which any case ends changed."""
    policy = USES[use](BENCHMARKS)
    whole = (experiment(dice, noise, policy, [1] * policy.cases, budget) for _ in range(trials))
    return statistics.mean(any(each.outcome in ("worse", "better") for each in cases) for cases in whole)


def rounds_to_confirm(dice: random.Random, noise: Noise, use: str, ratio: float, trials: int, budget: int) -> float:
    """The median, among 30 benchmarks."""
    policy = replace(USES[use](BENCHMARKS), sizes_changes=False)
    found = experiment(dice, noise, policy, [ratio] * trials, budget)
    return statistics.median(len(each.pairs) if each.outcome == "worse" else math.inf for each in found)


def steps_kept(dice: random.Random, noise: Noise, rounds: int, trials: int) -> tuple[float, float]:
    """The shares of true steps of 30% among ten revisions that a sweep confirms, and that it confirms or names."""
    confirmed = named = 0
    for _ in range(trials):
        points = [[noise(dice, 1.3 if place >= 5 else 1) for _ in range(rounds)] for place in range(10)]
        claims = dict(apparent_steps(points, TIME, EFFECT))
        found = None
        if 5 in claims:
            policy = step_policy(claims[5], EFFECT, len(claims))
            found = experiment(dice, noise, policy, [1.3], policy.most_rounds)[0].judgement
        is_confirmed = bool(found and found.outcome == "worse")
        confirmed += is_confirmed
        named += is_confirmed or bool(found and not found.is_answer) or may_hide_a_step(points, TIME)
    return confirmed / trials, named / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=60, help="the most that the budget allows")
    parser.add_argument("--seed", type=int, default=7)
    asked = parser.parse_args()
    dice, limits = random.Random(asked.seed), (asked.trials, asked.rounds)
    for name, noise in NOISES.items():
        print(f"Noise: {name}")
        for use in USES:
            print(
                f"  {use:9}  10% slower and cleared: {wrongly_cleared(dice, noise, use, *limits):.2%}"
                f"  any false change: {false_alarms(dice, noise, use, asked.trials // 2, asked.rounds):.2%}"
                f"  rounds for 2x: {rounds_to_confirm(dice, noise, use, 2, *limits):g}"
                f"  for 10%: {rounds_to_confirm(dice, noise, use, 1.1, *limits):g}",
                flush=True,
            )
        for rounds in (3, 1):
            confirmed, named = steps_kept(dice, noise, rounds, asked.trials)
            print(f"  steps of 30% in a sweep of {rounds}: {confirmed:.1%} confirmed, {named:.1%} confirmed or named")


if __name__ == "__main__":
    main()
