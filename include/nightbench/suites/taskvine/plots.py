"""Draws the charts of a scanned log."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from nightbench import charts
from nightbench.model.result import Note
from nightbench.model.units import scale
from nightbench.suites.taskvine.catalogue import CHARTS, SECONDS_IN, UNIT_NAMES, Chart
from nightbench.suites.taskvine.columns import MICROSECONDS
from nightbench.suites.taskvine.sampling import Curve, Values
from nightbench.suites.taskvine.scan import Scan
from nightbench.suites.taskvine.summary import time_shares

DPI = 100
_BARS = 60
_MOST_BARS = 600
_BASE_UNITS = {"B": (1, "B"), "MB": (1e6, "B"), "µs": (1 / MICROSECONDS, "s")}


@dataclass(frozen=True)
class Style:
    time_unit: str = "m"
    kind: str = "svg"
    width: int = 640
    height: int = 480
    logarithmic: bool = False
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    chart: Chart
    content: bytes


def draw_all(scan: Scan, style: Style) -> Iterator[Picture | Note]:
    for chart in CHARTS:
        expected = [column for column in chart.lines if column not in chart.incidental]
        absent = [column for column in expected if column not in scan.curves]
        if absent == expected:
            yield Note(text=f"The chart {chart.name} is left out: the log has no {', '.join(absent)}.")
            continue
        if absent:
            yield Note(text=f"The chart {chart.name} is drawn without {', '.join(absent)}, which the log lacks.")
        with charts.figure(style.width / DPI, style.height / DPI) as figure:
            draw(figure.subplots(), chart, scan, style)
            yield Picture(chart, charts.render(figure, style.kind, DPI))


def draw(axes: Axes, chart: Chart, scan: Scan, style: Style) -> None:
    columns = [column for column in chart.lines if column in scan.curves]
    (_draw_shares if chart.form == "shares" else _draw_lines)(axes, chart, columns, scan, style)
    times = scan.curves[columns[0]].times / SECONDS_IN[style.time_unit]
    if times[-1] > times[0]:
        axes.set_xlim(times[0], times[-1])
    since = "the first dispatch" if scan.window.from_dispatch else "the manager started"
    axes.set_xlabel(f"time since {since} ({UNIT_NAMES[style.time_unit]})")
    axes.set_title(f"{chart.title}\n{style.caption}".strip())
    charts.legend_beside(axes)


def _draw_lines(axes: Axes, chart: Chart, columns: list[str], scan: Scan, style: Style) -> None:
    values = np.concatenate([scan.curves[column].values for column in columns])
    factor, unit = _display_unit(chart, float(values.max()), style)
    for index, column in enumerate(chart.lines):
        if curve := scan.curves.get(column):
            axes.plot(
                curve.times / SECONDS_IN[style.time_unit],
                curve.values * factor,
                label=chart.lines[column],
                color=charts.COLOURS[index],
                linestyle=charts.DASHES[index],
                linewidth=1.3,
                # A count holds until the next row; time and bytes accrue in between.
                drawstyle="steps-post" if chart.form == "gauges" or chart.unit == "count" else "default",
                marker="o" if curve.times[0] == curve.times[-1] else None,
                clip_on=False,  # or a peak in the last row would hide behind the frame
            )
    axes.set_ylabel(f"{chart.quantity} ({unit})" if unit else f"number of {chart.quantity}")
    top = float(values.max()) * factor
    if style.logarithmic and top > 0:
        # Linear below the smallest value, so that zeros stay on the chart.
        smallest = max(float(values[values > 0].min()) * factor, top / 1e6)
        axes.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(smallest)), linscale=0.5)
        top *= 1.5
    elif not unit:
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter("{x:,.12g}")
    axes.set_ylim(min(0, float(values.min()) * factor), top * 1.04 if top > 0 else 1)


def _display_unit(chart: Chart, largest: float, style: Style) -> tuple[float, str]:
    """The factor from the log's unit to the one shown, and the name of that."""
    if chart.unit == "count":
        return 1, ""
    factor, base = _BASE_UNITS[chart.unit]
    if chart.name == "time-manager":  # it is read against the other axis
        return factor / SECONDS_IN[style.time_unit], UNIT_NAMES[style.time_unit]
    divisor, name = scale(largest * factor, base)
    return factor / divisor, name


def _draw_shares(axes: Axes, chart: Chart, columns: list[str], scan: Scan, style: Style) -> None:
    start, end = scan.curves[columns[0]].times[[0, -1]]
    step = max(scan.window.bucket, (end - start) / _MOST_BARS) if scan.window.bucket else (end - start) / _BARS
    edges = np.append(np.arange(start, end - step / 1000, step), end) if end > start else np.array([start, start])
    spent = _spent_between(edges, {chart.lines[column]: scan.curves[column] for column in columns})
    bars = [
        time_shares({label: each[index] for label, each in spent.items()}, wall)
        for index, wall in enumerate(np.diff(edges))
    ]
    colours = dict(zip(chart.lines.values(), charts.COLOURS, strict=False)) | {"other": charts.COLOURS[-1]}
    floor = np.zeros(len(bars))
    for label in (*spent, "other"):
        roof = floor + [100 * bar.get(label, 0) for bar in bars]
        x = edges / SECONDS_IN[style.time_unit]
        axes.stairs(roof, x, baseline=floor, fill=True, label=label, color=colours[label], linewidth=0)
        floor = roof
    axes.set(ylabel=chart.quantity, ylim=(0, 100))


def _spent_between(edges: Values, timers: dict[str, Curve]) -> dict[str, Values]:
    """The seconds that each timer gained from one edge to the next.

    The manager books a long transfer when it ends, often rows later. So a gap counts as unaccounted only if the
    timers never catch up with it; otherwise what they book next is laid back into the gap.
    """
    times = np.unique(np.concatenate([edges, *(curve.times for curve in timers.values())]))
    totals = {
        label: np.maximum.accumulate(np.interp(times, curve.times, curve.values - curve.values[0])) / MICROSECONDS
        for label, curve in timers.items()
    }
    booked = np.sum(list(totals.values()), axis=0)
    clock = times - times[0]
    clock += np.maximum.accumulate(booked - clock)  # timers that overlap run ahead of it
    unaccounted = np.minimum.accumulate((clock - booked)[::-1])[::-1].clip(min=0)
    reached = np.interp(edges, times, clock - unaccounted)
    return {label: np.diff(np.interp(reached, booked, total)) for label, total in totals.items()}
