"""Where a series changed its level. docs/figures.md says how well this does.

Values are put on a `Scale` and divided by their `noise`. `_cheapest_levels` fits the levels, `_worth_keeping` drops the
weak changes, and `_plateaus` adds the slowdowns that have ended.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nightbench.model.series import SHORTEST_HISTORY

Floats = NDArray[np.float64]

SHORTEST_LEVEL = 3
SMALLEST_STEP = 0.015
"""A change is dropped if a level beside it has fewer points, or if it is a smaller share."""

_CAP = 3.0
"""No point costs more than one this many sigmas off, so an outlier can't pay for a level of its own."""
_PENALTY = 5.3
"""Times the logarithm of the length: what a change must save. Three points at the cap just pay for it."""
_LAGS = (2, 3, 4, 5)
_QUIETEST = 0.002
"""The noise that a constant series, such as a file size, is taken to have."""
_NOISE_BESIDE_ZEROS = 0.2
_MOST_LEVELS = 120
_TOGETHER = 24
_BURSTS = 10.0
"""A series that has had outliers will have runs of them, so each 1% of outliers raises its penalty by 10%."""
_MOST_OUTLIERS = 0.2
_LOWEST_PLATEAU = 0.05
_CHANCE_CORRELATION = 0.1
_MOST_CORRELATION = 0.6
"""Autocorrelation below the first is chance; above the second it would hide real steps."""


@dataclass(frozen=True)
class Scale:
    """Makes equal relative changes equal steps: logarithms, or shares of the usual size if a value is not positive."""

    unit: float | None

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        if values.min() > 0:
            return cls(None)
        sizes = np.abs(values[values != 0])
        return cls(median(sizes) if len(sizes) else 1.0)

    def __call__(self, values: Floats) -> Floats:
        return np.log(values) if self.unit is None else values / self.unit


def median(values: Floats) -> float:
    """Several times quicker than NumPy's on short arrays."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def noise(scaled: Floats) -> float:
    """The standard deviation, from differences, which steps and outliers barely move.

    Neighbouring nights resemble each other, so the differences are taken a few nights apart.
    """
    lags = [lag for lag in _LAGS if 4 * lag <= len(scaled)] or [1]
    gaps = np.concatenate([np.abs(scaled[lag:] - scaled[:-lag]) for lag in lags])
    if not len(gaps):
        return _QUIETEST
    rough = max(median(gaps) / 0.6745, _QUIETEST)
    usual = gaps[gaps <= 3 * rough]
    return max(math.sqrt(float(usual @ usual) / len(usual) / 2) / 0.9866, _QUIETEST)


def change_points(values: Sequence[float | None] | Floats) -> list[int]:
    """The index of the first point of each new level. None and NaN are gaps."""
    return change_points_of_each([values])[0]


def change_points_of_each(many: Sequence[Sequence[float | None] | Floats]) -> list[list[int]]:
    """As `change_points` gives them. Series of like length are searched together, which is several times faster."""
    found: list[list[int]] = [[] for _ in many]
    by_length = sorted(range(len(many)), key=lambda number: len(many[number]))
    for start in range(0, len(many), _TOGETHER):
        given = {number: np.asarray(many[number], dtype=float) for number in by_length[start : start + _TOGETHER]}
        finite = {number: np.flatnonzero(np.isfinite(values)) for number, values in given.items()}
        batch = [(number, at, given[number][at]) for number, at in finite.items() if len(at) >= SHORTEST_HISTORY]
        searched = _levels([values for *_, values in batch]) if batch else []
        for (number, present, values), (changes, sigmas, penalty) in zip(batch, searched, strict=True):
            found[number] = present[sorted([*changes, *_plateaus(values, sigmas, changes, penalty)])].tolist()
    return found


def _levels(many: Sequence[Floats]) -> list[tuple[list[int], Floats, float]]:
    """For each: the changes between levels, the values in sigmas, and what a change had to save."""
    scaled = [Scale.of(values)(values) for values in many]
    # The zeros of an error rate say nothing about how it varies once it leaves them.
    least = [0 if values.all() else _NOISE_BESIDE_ZEROS for values in many]
    sigmas = [each / max(noise(each), its) for each, its in zip(scaled, least, strict=True)]
    penalties = [_PENALTY * math.log(max(len(each), 60)) for each in many]
    return [
        (changes and _worth_keeping(scaled[at], sigmas[at], changes, penalties[at]), sigmas[at], penalties[at])
        for at, changes in enumerate(_cheapest_levels(sigmas, penalties))
    ]


def _cheapest_levels(many: Sequence[Floats], penalties: Sequence[float]) -> list[list[int]]:
    """The levels that minimise the capped squared error plus a penalty for each change, by dynamic programming."""
    errors = [_errors(sigmas) for sigmas in many]
    if all(each.sum(axis=0).min() <= penalty for each, penalty in zip(errors, penalties, strict=True)):
        return [[] for _ in many]
    best = np.full((max(map(len, errors)), len(many), max(each.shape[1] for each in errors)), np.inf)
    for at, each in enumerate(errors):
        best[: len(each), at, : each.shape[1]] = each
    switching, is_alone = np.empty((len(best), len(many), 1)), len(many) == 1
    # One series alone is a third quicker in plain vectors, and with argmin.
    rows, costs = (best[:, 0], switching[:, 0, 0]) if is_alone else (best, switching)
    penalty, before = penalties[0] if is_alone else np.array(penalties)[:, None], rows[0]
    for point in range(1, len(rows)):
        costs[point] = cost = (before[before.argmin()] if is_alone else before.min(axis=1, keepdims=True)) + penalty
        now = rows[point]
        now += np.minimum(before, cost)
        before = now
    return [_traced_back(best[: len(each), at], switching[:, at, 0]) for at, each in enumerate(many)]


def _errors(sigmas: Floats) -> Floats:
    """Of each point, at each of the levels that are tried."""
    spacing = 0.25
    while len(levels := np.unique(np.rint(sigmas / spacing)) * spacing) > _MOST_LEVELS:
        spacing *= 1.5
    errors: Floats = np.minimum((sigmas[:, None] - levels) ** 2, _CAP**2)
    return errors


def _traced_back(best: Floats, switching: Floats) -> list[int]:
    changes: list[int] = []
    end = len(best)
    while True:
        level = best[end - 1].argmin()
        switched = np.flatnonzero(best[: end - 1, level] > switching[1:end])
        if not len(switched):
            return changes[::-1]
        end = int(switched[-1]) + 1
        changes.append(end)


def _worth_keeping(scaled: Floats, sigmas: Floats, changes: list[int], penalty: float) -> list[int]:
    """Drop the weakest change until each one left is large enough, and stands out given the series' autocorrelation."""
    edges = [0, *changes, len(scaled)]
    residuals = np.concatenate([sigmas[start:end] - median(sigmas[start:end]) for start, end in pairwise(edges)])
    needed = penalty * (1 + _BURSTS * min(float(np.mean(np.abs(residuals) > _CAP)), _MOST_OUTLIERS))
    inflation = _inflation(residuals)

    def strength(start: int, change: int, end: int) -> float:
        step = abs(median(scaled[change:end]) - median(scaled[start:change]))
        if step < SMALLEST_STEP or min(change - start, end - change) < SHORTEST_LEVEL:
            return step - 1e9
        gain = _cost(sigmas[start:end]) - _cost(sigmas[start:change]) - _cost(sigmas[change:end])
        plain = abs(median(sigmas[change:end]) - median(sigmas[start:change])) > 2 * _CAP
        return gain - needed * (1 if plain else inflation)

    strengths = [strength(*edges[at : at + 3]) for at in range(len(changes))]
    while strengths and min(strengths) < 0:
        weakest = strengths.index(min(strengths))
        del edges[weakest + 1], strengths[weakest]
        for at in (weakest - 1, weakest):
            if 0 <= at < len(strengths):
                strengths[at] = strength(*edges[at : at + 3])
    return edges[1:-1]


def _plateaus(values: Floats, sigmas: Floats, changes: list[int], penalty: float) -> list[int]:
    """The edges of higher levels that lasted some nights and then ended, too soon to pay for two changes.

    One counts if its rise was a change point on its last night, so it raises no alert that had not been raised.
    """
    found, spans = [], list(pairwise([0, *changes, len(values)]))
    while spans:
        start, end = spans.pop()
        if span := _best_plateau(sigmas[start:end], penalty):
            first, last = start + span[0], start + span[1]
            is_high = median(values[first:last]) >= median(values[start:end]) * (1 + _LOWEST_PLATEAU)
            if (
                is_high
                and last >= SHORTEST_HISTORY
                and any(abs(each - first) <= 1 for each in _levels([values[:last]])[0][0])
            ):
                found += [first, last]
                spans += [(start, first), (last, end)]
    return found


def _best_plateau(sigmas: Floats, least: float) -> tuple[int, int] | None:
    """The span inside a level that gains most from a higher level of its own, if it gains at least so much."""
    offsets = (sigmas - median(sigmas))[SHORTEST_LEVEL:-SHORTEST_LEVEL]
    far = offsets > 2
    if far.sum() < SHORTEST_LEVEL:
        return None
    heights = np.unique(np.rint(offsets[far] * 2) / 2)[:_MOST_LEVELS]
    gains = np.minimum(offsets**2, _CAP**2)[:, None] - np.minimum((offsets[:, None] - heights) ** 2, _CAP**2)
    totals = np.vstack([np.zeros(len(heights)), gains.cumsum(axis=0)])
    best = totals - np.minimum.accumulate(totals, axis=0)
    last, height = map(int, np.unravel_index(best.argmax(), best.shape))
    first = last - int(totals[last::-1, height].argmin())
    if best[last, height] < least or last - first < SHORTEST_LEVEL:
        return None
    return first + SHORTEST_LEVEL, last + SHORTEST_LEVEL


def _cost(sigmas: Floats) -> float:
    offsets = sigmas - median(sigmas)
    near = offsets[np.abs(offsets) <= _CAP]
    return float(np.minimum((offsets - (near.mean() if len(near) else 0)) ** 2, _CAP**2).sum())


def _inflation(residuals: Floats) -> float:
    """The factor by which autocorrelation raises the evidence that a change needs."""
    residuals = np.clip(residuals, -2, 2)
    correlation = float(residuals[1:] @ residuals[:-1]) / max(float(residuals @ residuals), 1e-9)
    correlation = min(max(correlation - _CHANCE_CORRELATION, 0), _MOST_CORRELATION)
    return (1 + correlation) / (1 - correlation)
