"""How likely each size of change is in a series. The odds order the rounds, and decide nothing.

*Fits* are log likelihood ratios against no change: one for each of `SIZES`, slowdowns first.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from nightbench.analysis.changepoints import Floats, Scale, median
from nightbench.model.measurement import Metric

_SLOWDOWNS = 1.6 ** np.arange(1, 11)
SIZES = np.concatenate([_SLOWDOWNS, -_SLOWDOWNS])
"""In minimum effects."""
_WEIGHTS = np.log(np.arange(10, 0, -1) / 55)
_OUTLIERS = 0.15
"""The share of values that say nothing, so that one slow process neither promotes a series nor buries it."""

NIGHTS = 30
_RECENT_NIGHTS = 8
_USUAL_NOISE, _NOISE_OF_A_ROUND = 0.04, 0.06
_SENSITIVITY = 0.2
"""How much series differ in how strongly they follow the machine."""
_STILL_THE_SAME = 0.7
"""The chance that a change of tonight's subject was in last night's already."""


def fits(differences: Floats, sigma: float | Floats, effect: float) -> Floats:
    """The fits of each log ratio, along a new last axis."""
    centres = np.concatenate([[0], effect * SIZES])
    widths = np.hypot(np.asarray(sigma)[..., None], centres / 5)
    offsets = differences[..., None] - centres
    density = np.log((1 - _OUTLIERS) * np.exp(-0.5 * (offsets / widths) ** 2) / widths + _OUTLIERS / (1 + offsets**2))
    found: Floats = density[..., 1:] - density[..., :1]
    return found


def round_fits(pairs: Sequence[tuple[float, float]], metric: Metric, effect: float) -> Floats:
    """The fits of a case's paired rounds."""
    base, head = np.array(pairs).T
    scale, usual = Scale.of(np.concatenate([base, head])), abs(median(base)) or abs(median(head)) or 1.0
    changes = (scale(head) - scale(base)) * (1 if metric.better == "lower" else -1)
    own = 1.48 * median(np.abs(changes - median(changes)))
    sigma = math.sqrt((6 * _NOISE_OF_A_ROUND**2 + (len(pairs) - 1) * own**2) / (5 + len(pairs)))
    found: Floats = fits(changes, sigma, math.log1p(max(effect, metric.resolution / usual))).sum(axis=0)
    return found


def log_odds(found: Floats, for_an_improvement: float) -> float:
    """Of any change that is worth finding. Improvements count for less, by that many log units."""
    return float(np.logaddexp.reduce(found + np.concatenate([_WEIGHTS, _WEIGHTS + for_an_improvement])))


def carried_over(found: Floats) -> Floats:
    """What rounds with an earlier subject say about tonight's."""
    carried: Floats = np.logaddexp(found + np.log(_STILL_THE_SAME), np.log(1 - _STILL_THE_SAME))
    return carried


def history_fits(table: Floats, effect: float) -> Floats:
    """The fits of a change in the last few nights, for each row of log values. A row is NaN before its series starts.

    What the series do together on a night is the machine's doing, and is taken out if there are enough to tell.
    """
    table = table[:, np.isfinite(table).any(axis=0)]
    table = table - np.nanmedian(table, axis=1, keepdims=True)
    if len(table) >= 5:
        machine = np.nanmedian(table, axis=0)
        table, swings = table - machine, np.where(np.isfinite(table), machine, np.nan)
        swings -= np.nanmean(swings, axis=1, keepdims=True)
        # How strongly each follows the machine is learnt without tonight, or it would explain tonight's change away.
        earlier = np.nan_to_num(swings[:, :-1])
        followed = np.nansum(np.clip(table[:, :-1], -0.15, 0.15) * earlier, axis=1, keepdims=True)
        table -= swings * followed / ((earlier**2).sum(axis=1, keepdims=True) + (_USUAL_NOISE / _SENSITIVITY) ** 2)
    points = np.isfinite(table).sum(axis=1, keepdims=True)
    age = np.arange(table.shape[1])[::-1]
    is_recent = age < np.minimum(points // 2, _RECENT_NIGHTS)
    rises = table - np.nanmedian(np.where(is_recent, np.nan, table), axis=1, keepdims=True)

    steps = np.abs(np.diff(table, axis=1))
    usual = float(np.nanmedian(steps)) if np.isfinite(steps).sum() >= 5 else _USUAL_NOISE
    own = np.nanmedian(
        np.hstack([steps, np.full((len(table), max(4, steps.shape[1] // 2)), usual)]), axis=1, keepdims=True
    )
    sigma = np.maximum(own * np.sqrt(1 + 3 / points), effect / 3)
    by_night = np.where(is_recent[..., None], fits(np.nan_to_num(rises), sigma, effect), 0)
    since = by_night[:, ::-1][:, :_RECENT_NIGHTS].cumsum(axis=1)
    weights = 0.6 ** np.arange(since.shape[1])
    found: Floats = logsumexp(since, axis=1, b=(weights / weights.sum())[:, None])
    return found
