"""One panel for each operation: how its latencies are spread, and whether they drift during the run."""

import math
from collections.abc import Callable, Iterator, Sequence

import seaborn
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from nightbench import charts
from nightbench.model.measurement import Target
from nightbench.model.units import quantity
from nightbench.suites.contract import Artifact
from nightbench.suites.kfp.latencies import Latencies

_BLUE, _RED = charts.COLOURS[:2]
_COLUMNS = 2


def plots(operations: Sequence[Latencies], target: Target) -> Iterator[Artifact]:
    if not (measured := [each for each in operations if each.samples]):
        return
    for file, title, draw in (
        ("latency-histograms.png", "Latency of each operation", _histogram),
        ("latency-by-call.png", "Latency against call order", _by_call),
    ):
        yield Artifact(file, title, _panels(f"{title}: {target.name}", measured, draw))


def _panels(title: str, operations: Sequence[Latencies], draw: Callable[[Axes, Latencies], None]) -> bytes:
    rows = math.ceil(len(operations) / _COLUMNS)
    with charts.figure(9, 0.5 + 1.9 * rows) as figure:
        figure.suptitle(title)
        for place, each in enumerate(operations, 1):
            axes = figure.add_subplot(rows, min(_COLUMNS, len(operations)), place)
            draw(axes, each)
            axes.set_title(f"{each.operation} (p50 {quantity(each.percentile(50), 's')})")
        return charts.render(figure)


def _histogram(axes: Axes, latencies: Latencies) -> None:
    milliseconds = [seconds * 1000 for seconds in latencies.samples]
    seaborn.histplot(x=milliseconds, bins=min(30, max(5, len(milliseconds) // 2)), color=_BLUE, linewidth=0, ax=axes)
    seaborn.rugplot(x=milliseconds, height=0.08, color="black", ax=axes)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set(xlabel="latency (ms)", ylabel="calls")


def _by_call(axes: Axes, latencies: Latencies) -> None:
    calls = list(enumerate(latencies.counted, 1))
    answered = [order for order, call in calls if call.seconds is not None]
    axes.plot(answered, [seconds * 1000 for seconds in latencies.samples], ".-", color=_BLUE, linewidth=0.5)
    if failed := [order for order, call in calls if call.seconds is None]:
        axes.plot(failed, [0] * len(failed), "x", color=_RED, clip_on=False, label="failed")
        charts.legend_beside(axes)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="call", ylabel="latency (ms)", ylim=(0, max(latencies.samples) * 1100))
