"""The geometry of a series' history, in a box of 1000 by 1000. Thousands are drawn each night, so not by matplotlib."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nightbench.model.history import Floats, Track
from nightbench.model.units import scale
from nightbench.report.wording import when

BOX = 1000
_MOST_DOTS = 80


@dataclass(frozen=True)
class HistoryChart:
    paths: dict[str, str]
    """SVG path data, by class."""
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    """Places in percent, with their labels."""
    points: list[tuple[int, str]]
    """Each point's height in the box, and what to show on hover."""


def history_chart(track: Track, changes: Sequence[int] = (), remarks: Mapping[int, str] | None = None) -> HistoryChart:
    """`remarks` are the version changes, by point."""
    values, lows, highs = track.figures.T
    remarks = remarks or {}
    # The spread may leave the box, so that one noisy night doesn't flatten the rest.
    low, high = min(values.min(), np.median(lows)), max(values.max(), np.median(highs))
    divisor, unit = scale(max(abs(low), abs(high)), track.series.metric.unit)
    ticks = _round_ticks(low / divisor, high / divisor)

    def heights(figures: Floats) -> list[int]:
        shares = (figures / divisor - ticks[0]) / (ticks[-1] - ticks[0])
        placed: list[int] = np.clip(np.rint(BOX * (1 - shares)), 0, BOX).astype(int).tolist()
        return placed

    xs = np.linspace(0, BOX, len(track)).round(1).tolist() if len(track) > 1 else [BOX / 2]
    ys, grid = heights(values), np.linspace(BOX, 0, len(ticks)).tolist()
    spans = list(pairwise([0, *changes, len(track)])) if changes else []
    levels = heights(np.array([np.median(values[start:end]) for start, end in spans]))
    paths = {
        "grid": "".join(f"M0 {y:g}H{BOX}" for y in grid),
        "band": _line([*_stairs(xs, heights(highs)), *reversed(_stairs(xs, heights(lows)))]) + "Z",
        "values": _line(_stairs(xs, ys)),
        "dots": "".join(f"M{x:g} {y}h0" for x, y in zip(xs, ys, strict=True)) if len(xs) <= _MOST_DOTS else "",
        "levels": "".join(f"M{xs[start]:g} {y}H{xs[end - 1]:g}" for (start, end), y in zip(spans, levels, strict=True)),
        "changes": "".join(f"M{xs[at]:g} 0V{BOX}" for at in changes),
        "versions": "".join(f"M{xs[at]:g} {BOX}v-45" for at in remarks),
    }
    texts = [
        f"{when(origin.run)}: {value:.4g} {unit}" + (f" ({lower:.4g}–{upper:.4g})" if lower != upper else "")
        for origin, (value, lower, upper) in zip(track.origins, (track.figures / divisor).tolist(), strict=True)
    ]
    for at, remark in remarks.items():
        texts[at] += f"; {remark}"
    labelled = sorted({0, len(track) // 2 if len(track) > 8 else 0, len(track) - 1})
    return HistoryChart(
        paths={name: path for name, path in paths.items() if path},
        x_ticks=[(100 * xs[at] / BOX, when(track.origin(at).run)[:10]) for at in labelled],
        y_ticks=[(100 * y / BOX, f"{tick:,.6g} {unit}") for y, tick in zip(grid, ticks, strict=True)],
        points=list(zip(ys, texts, strict=True)),
    )


def _stairs(xs: Sequence[float], ys: Sequence[int]) -> list[tuple[float, int]]:
    """A value holds until the next one is measured. A slope would show a step as a slow drift."""
    return [corner for x, then, y in zip(xs, [*xs[1:], xs[-1]], ys, strict=True) for corner in ((x, y), (then, y))]


def _line(corners: Iterable[tuple[float, int]]) -> str:
    return "M" + " ".join([f"{x:g} {y}" for x, y in corners])


def _round_ticks(low: float, high: float) -> list[float]:
    """Round values for the y axis. They span at least 5% of the value, so that a steady series looks steady."""
    span = max(high - low, 0.05 * max(abs(low), abs(high))) or 1
    middle, rough = (low + high) / 2, span / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= rough)
    first, last = math.floor((middle - span / 2) / step + 1e-9), math.ceil((middle + span / 2) / step - 1e-9)
    return [step * index for index in range(max(first, 0) if low >= 0 else first, last + 1)]
