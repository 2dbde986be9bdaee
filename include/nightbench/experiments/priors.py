"""What a series' own points suggest before any round has run."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from nightbench.analysis.changepoints import Floats, Scale
from nightbench.analysis.odds import NIGHTS, history_fits
from nightbench.findings.references import Background
from nightbench.model.series import Series

_USUAL_SPREAD = 0.04


def fits_of_the_points(
    background: Background, series: Sequence[Series], effect: float
) -> Iterator[tuple[Series, Floats]]:
    """Each with what its points since its reference suggest. Series of one metric share the machine's swings.

    A point counts as halfway between its median and its better quartile, which is steadier than either. If the two are
    far apart it stays near the quartile, since a busy machine only ever makes samples worse.
    """
    for kind in dict.fromkeys((each.metric.name, each.metric.minimum_effect) for each in series):
        alike = [each for each in series if (each.metric.name, each.metric.minimum_effect) == kind]
        table = np.full((len(alike), NIGHTS), np.nan)
        for row, each in zip(table, alike, strict=True):
            middle, best = background.since_reference(each, NIGHTS)[:, [0, 1 if each.metric.better == "lower" else 2]].T
            values = best + np.clip((middle - best) / 2, -_USUAL_SPREAD * abs(best), _USUAL_SPREAD * abs(best))
            row[-len(values) :] = Scale.of(values)(values) * (1 if each.metric.better == "lower" else -1)
        yield from zip(alike, history_fits(table, math.log1p(kind[1] or effect)), strict=True)
