"""Finds the steps in a sweep. docs/sweep.md gives the method."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from nightbench.analysis.changepoints import Scale, median
from nightbench.analysis.paired import is_precise, judge, paired_differences, trimmed_interval
from nightbench.model.experiment import Comparison
from nightbench.model.measurement import Metric

LOOKS = (3, 4, 6, 9, 13, 20, 30)
"""The only numbers of paired rounds after which a step is confirmed."""
FALSE_STEPS = 0.001
"""The chance of that at one look, for two equal revisions."""

_SIGMAS = 3
_NOISE_OF_ONE_ROUND = 0.05, 0.10
"""The least and the most that is assumed of a timing. A size may have none."""
_SMALLEST_PART = 1 / 3
"""The share of a claimed change that is still looked for, so that two steps in one range are both found."""


def apparent_steps(rounds: Sequence[Sequence[float]], metric: Metric, effect: float) -> Iterator[tuple[int, float]]:
    """Given each revision's values, yield the place of each that seems to differ from the one before, and by how much.

    A change is a log ratio. The noise is that between a revision's rounds or, with one round, between neighbours.
    """
    if len(rounds) < 2:
        return
    levels = np.array([median(np.array(each)) for each in rounds])
    scale = Scale.of(np.concatenate(list(rounds)))
    gaps = np.diff(scale(levels))
    if within := [gap for each in rounds for gap in np.diff(scale(np.array(each)))]:
        noise = 1.48 * median(np.abs(within)) / math.sqrt(min(map(len, rounds)))
    else:
        least, most = _NOISE_OF_ONE_ROUND
        noise = min(max(1.48 * median(np.abs(gaps)), 0 if metric.unit == "B" else least), most)
    for place, (before, after) in enumerate(pairwise(levels), 1):
        gap = float(gaps[place - 1])
        if abs(gap) >= max(math.log1p(effect), _SIGMAS * noise) and abs(after - before) > metric.resolution:
            yield place, gap


def settle(
    benchmark: str, metric: Metric, pairs: Sequence[tuple[float, float]], claimed: float, effect: float
) -> Comparison | None:
    """Judge an apparent step by its paired rounds: a change, `cleared`, `inconclusive`, or None if it needs more."""
    for rounds in range(2, len(pairs) + 1):
        before, after = np.array(pairs[:rounds]).T
        differences = math.copysign(1, claimed) * paired_differences(before, after)[0]
        found = judge(benchmark, metric, before.tolist(), after.tolist(), FALSE_STEPS, effect)
        least = max(math.log1p(effect), min(abs(claimed) * _SMALLEST_PART, math.log(1.25)))
        if median(differences) < least * (1 if rounds > LOOKS[0] else 0.75) or found.verdict == "same":
            return found.but(verdict="cleared")
        if rounds in LOOKS and found.is_change and is_precise(*trimmed_interval(differences, 0.05), rounds):
            return judge(benchmark, metric, before.tolist(), after.tolist(), 0.05, effect)
        if rounds == LOOKS[-1]:
            return found
    return None
