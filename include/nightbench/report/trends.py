"""Small pictures of a history: a series' sparkline, and a suite's trend."""

from dataclasses import dataclass

import numpy as np

from nightbench.model.history import Block, Floats, History, Track
from nightbench.model.measurement import Metric
from nightbench.model.series import Series
from nightbench.model.units import change
from nightbench.report.history_chart import HistoryChart, history_chart

SPARKLINE_POINTS = 40
TREND_POINTS = 90

_HEIGHT = 20
_LEAST_SPAN = 0.2
"""A sparkline spans at least this share of its value, so that a steady series looks steady."""
_RUNS_FOR_THE_USUAL_SET = 10


def sparkline(track: Track | None) -> list[int]:
    """The heights of the newest points, from 0 at the top to 20."""
    if track is None:
        return []
    values = track.values[-SPARKLINE_POINTS:]
    low, high = float(values.min()), float(values.max())
    span = max(high - low, _LEAST_SPAN * max(abs(low), abs(high))) or 1
    heights: list[int] = np.rint(_HEIGHT * (0.5 - (values - (low + high) / 2) / span)).astype(int).tolist()
    return heights


@dataclass(frozen=True)
class Trend:
    """The geometric mean of a suite's judged series, as a share of its first value. Up is worse."""

    track: Track
    series: int
    labels: tuple[str, ...]

    @property
    def ratio(self) -> float:
        return float(self.track.values[-1])

    @property
    def in_words(self) -> str:
        """Such as "6.5% better than". A sign would not say which way is good."""
        if (size := change(self.ratio).lstrip("+−")) == "0.0%":
            return "the same as"
        return f"{size} {'worse' if self.ratio > 1 else 'better'} than"

    @property
    def chart(self) -> HistoryChart:
        return history_chart(self.track)


def trends(history: History) -> dict[str, Trend]:
    """By suite, for each that has a judged series."""
    by_suite: dict[str, list[Block]] = {}
    for (_, suite), block in sorted(history.blocks.items()):
        if len(block.series):
            by_suite.setdefault(suite, []).append(block)
    return {suite: trend for suite, blocks in sorted(by_suite.items()) if (trend := _trend(history, blocks))}


def _trend(history: History, blocks: list[Block]) -> Trend | None:
    """It follows the series of the fullest recent run, since a run may be limited to a few, or have another preset."""
    recent = [each for each in blocks[-_RUNS_FOR_THE_USUAL_SET:] if each.origin.testbed == blocks[-1].origin.testbed]
    fullest = max(len(each.series) for each in recent)
    usual = next(each for each in reversed(recent) if 2 * len(each.series) > fullest)
    series = [history.series[f"{number:016x}"] for number in sorted(usual.series.tolist())]
    if not (judged := [each for each in series if each.metric.alerts]):
        return None
    ids = np.array([int(each.id, 16) for each in judged], dtype=np.uint64)
    rows: list[tuple[Block, Floats]] = []
    for block in reversed(blocks):
        wanted = np.isin(block.series, ids) & (block.figures[:, 0] > 0)
        if wanted.any():
            row = np.full(len(ids), np.nan)
            row[np.searchsorted(ids, block.series[wanted])] = np.log(block.figures[wanted, 0])
            rows.append((block, row * [1 if each.metric.better == "lower" else -1 for each in judged]))
        if len(rows) == TREND_POINTS:
            break
    if not rows:
        return None
    origins = np.empty(len(rows), dtype=object)
    for place, (block, _) in enumerate(reversed(rows)):
        origins[place] = block.origin
    whole = Series(suite=usual.origin.suite, benchmark="trend", metric=Metric(name="index", unit="ratio"), testbed="")
    index = _chained([row for _, row in reversed(rows)])
    labels = tuple(sorted({each.target.label for each in judged if each.target.label}))
    return Trend(Track(whole, origins, np.repeat(index[:, None], 3, axis=1)), len(judged), labels)


def _chained(rows: list[Floats]) -> Floats:
    """Each run against the last value of each series, so that one which starts or skips a run moves nothing."""
    last, steps = rows[0], [0.0]
    for row in rows[1:]:
        now = np.where(np.isnan(row), last, row)
        known = (now - last)[~np.isnan(last)]
        steps.append(float(known.mean()))
        last = now
    index: Floats = np.exp(np.clip(np.cumsum(steps), -300, 300))
    return index
