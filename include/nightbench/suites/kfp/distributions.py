"""Draws how an operation's latencies are spread. Only this module imports seaborn, which takes a second to load."""

from collections.abc import Sequence

import numpy as np
import seaborn
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from nightbench import charts

_BLUE, _GREY, _LIGHT_GREY = charts.COLOURS[0], *charts.COLOURS[-2:]
_WIDEST_LINEAR_RANGE = 5
"""The slowest call, as a multiple of the fastest."""


def histogram(axes: Axes, seconds: Sequence[float]) -> None:
    """With a rug, which marks each call."""
    milliseconds = np.multiply(seconds, 1000)
    bins = min(30, max(5, len(seconds) // 2))
    seaborn.histplot(x=milliseconds, bins=bins, element="step", color=_BLUE, linewidth=0, ax=axes)
    seaborn.rugplot(x=milliseconds, height=0.08, color="black", expand_margins=False, ax=axes)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set(xlabel="latency (ms)", ylabel="calls")


def ecdf(axes: Axes, tonight: Sequence[float], earlier: Sequence[Sequence[float]]) -> None:
    """The share of calls that took at most each latency, with a line for each night. `earlier` is oldest first."""
    nights = [
        *((each, "the nights before", _LIGHT_GREY, 0.8) for each in earlier[:-1]),
        *((each, "the last night", _GREY, 1.0) for each in earlier[-1:]),
        (tonight, "tonight", _BLUE, 2.0),
    ]
    for seconds, label, colour, width in nights:
        seaborn.ecdfplot(x=np.multiply(seconds, 1000), label=label, color=colour, linewidth=width, ax=axes)
    every = np.concatenate([tonight, *earlier])
    if every.min() > 0 and (ratio := every.max() / every.min()) > _WIDEST_LINEAR_RANGE:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if ratio < 300 else (1,)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="latency (ms)", ylabel="share of calls", yticks=(0, 0.5, 1), ylim=(0, 1.04))
