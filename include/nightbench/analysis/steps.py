"""Finds the steps in a sweep. Paired rounds then check each; see docs/sweep.md."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from nightbench.analysis.changepoints import Floats, Scale, median
from nightbench.analysis.rule import Policy
from nightbench.model.measurement import Metric

MOST_ROUNDS = 30
WORTH_NAMING = 0.30
"""A sweep names the cases whose noise could hide a step of this size."""

_NOISE_OF_ONE_ROUND = 0.05
"""The least that is assumed of a timing, and the most of a size."""
_LARGEST_OVERLOOKED = 0.15
_FEW_REVISIONS = 20


def apparent_steps(rounds: Sequence[Sequence[float]], metric: Metric, effect: float) -> Iterator[tuple[int, float]]:
    """Given each revision's values, yield the place of each that seems to differ from the one before, and by how much.

    A change is a log ratio.
    """
    if len(rounds) < 2:
        return
    levels, gaps, noise = _gaps(rounds, metric)
    for place, ((before, after), gap) in enumerate(zip(pairwise(levels), gaps.tolist(), strict=True), 1):
        if (
            abs(gap) >= max(math.log1p(effect), _least_gap(noise, len(rounds)))
            and abs(after - before) > metric.resolution
        ):
            yield place, gap


def may_hide_a_step(rounds: Sequence[Sequence[float]], metric: Metric) -> bool:
    """Whether a step that is `WORTH_NAMING` would fail to stand out more than about one time in twenty."""
    if len(rounds) < 2:
        return False
    levels, _, noise = _gaps(rounds, metric)
    is_resolved = WORTH_NAMING * median(np.abs(levels)) > metric.resolution
    return is_resolved and _least_gap(noise, len(rounds)) + 2 * noise > math.log1p(WORTH_NAMING)


def _gaps(rounds: Sequence[Sequence[float]], metric: Metric) -> tuple[Floats, Floats, float]:
    """The levels, their gaps, and a gap's noise: from each revision's rounds or, with one round, from the gaps."""
    levels = np.array([median(np.array(each)) for each in rounds])
    scale = Scale.of(np.concatenate(list(rounds)))
    gaps = np.diff(scale(levels))
    if within := [gap for each in rounds for gap in np.diff(scale(np.array(each)))]:
        return levels, gaps, 1.48 * median(np.abs(within)) / math.sqrt(min(map(len, rounds)))
    own = 1.48 * median(np.abs(gaps))
    return levels, gaps, min(own, _NOISE_OF_ONE_ROUND) if metric.unit == "B" else max(own, _NOISE_OF_ONE_ROUND)


def _least_gap(noise: float, revisions: int) -> float:
    """Three sigmas, or 15%. A long sweep of a noisy case asks for more, or it would check nearly every pair."""
    in_a_long_one = 1.5 * noise if revisions > _FEW_REVISIONS else 0
    return min(3 * noise, max(math.log1p(_LARGEST_OVERLOOKED), in_a_long_one))


def step_policy(claimed: float, effect: float, cases: int) -> Policy:
    """For the paired rounds of an apparent step. They end early if the step is ruled out, and nothing smaller shows."""
    enough = min(math.expm1(abs(claimed) / 2), _LARGEST_OVERLOOKED)
    return Policy(effect, cases=cases, both_ways=True, enough=enough, most_rounds=MOST_ROUNDS)
