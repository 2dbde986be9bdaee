"""How each operation's latencies are spread, whether they drift during the run, and what more clients do to them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from nightbench import charts
from nightbench.model.measurement import Target
from nightbench.model.result import Note
from nightbench.model.units import quantity
from nightbench.suites.contract import Artifact
from nightbench.suites.kfp.calls import Operation
from nightbench.suites.kfp.latencies import Latencies
from nightbench.suites.kfp.load import LoadLevel

_BLUE, _RED, _GREEN = charts.COLOURS[:3]
_COLUMNS = 2


def plots(
    operations: Sequence[Latencies],
    target: Target,
    earlier: Mapping[Operation, Sequence[Sequence[float]]] | None = None,
) -> Iterator[Artifact | Note]:
    """`earlier` holds the samples of each operation's last nights, oldest first."""
    if not (measured := [each for each in operations if each.samples]):
        return

    def plot(file: str, title: str, draw: Callable[[Axes, Latencies], None]) -> Artifact:
        return Artifact(file, title, _panels(f"{title}: {target.name}", measured, draw))

    if find_spec("seaborn"):
        from nightbench.suites.kfp.distributions import ecdf, histogram

        nights = earlier or {}
        title = "Tonight against earlier nights" if any(nights.values()) else "Tonight, with no earlier night to show"
        yield plot(
            "latency-histograms.png", "Latency of each operation", lambda axes, each: histogram(axes, each.samples)
        )
        yield plot(
            "latency-ecdf.png", title, lambda axes, each: ecdf(axes, each.samples, nights.get(each.operation, ()))
        )
    else:
        yield Note(text="The latency distributions need seaborn: install nightbench[kfp].")
    yield plot("latency-by-call.png", "Latency against call order", _by_call)


def load_plot(title: str, served: Sequence[LoadLevel], too_many: LoadLevel | None, target: Target) -> Artifact:
    clients = [each.clients for each in served]
    levels = [*clients, too_many.clients] if too_many else clients
    with charts.figure(9, 3.4) as figure:
        figure.suptitle(f"{title}: {target.name}")
        latency, throughput = figure.subplots(1, 2)
        for percent, style, colour in ((50, "o-", _BLUE), (90, "^--", _GREEN)):
            milliseconds = [1000 * np.percentile(each.latencies, percent) for each in served]
            latency.plot(clients, milliseconds, style, color=colour, label=f"p{percent}")
        throughput.plot(clients, [each.throughput for each in served], marker="o", color=_BLUE)
        for axes, name, unit in ((latency, "Latency", "ms"), (throughput, "Throughput", "answered calls a second")):
            if too_many:
                axes.axvline(too_many.clients, color=_RED, linestyle=":", label="backed off")
            axes.set_xscale("log", base=2)
            axes.set_xticks(levels, map(str, levels))
            axes.minorticks_off()
            axes.set(title=name, xlabel="clients", ylabel=unit, ylim=(0, 1.08 * axes.dataLim.y1))
        latency.legend(loc="upper left")
        return Artifact("concurrency.png", title, charts.render(figure))


def _panels(title: str, operations: Sequence[Latencies], draw: Callable[[Axes, Latencies], None]) -> bytes:
    rows = math.ceil(len(operations) / _COLUMNS)
    height = 0.7 + 1.7 * rows
    with charts.figure(9, height) as figure:
        # Fixed margins, since working them out takes longer than the drawing.
        figure.set_layout_engine(None)
        figure.subplots_adjust(0.08, 0.5 / height, 0.98, 1 - 0.85 / height, wspace=0.2, hspace=0.75)
        figure.suptitle(title, y=1 - 0.1 / height)
        legend: dict[str, Artist] = {}
        for place, each in enumerate(operations, 1):
            axes = figure.add_subplot(rows, min(_COLUMNS, len(operations)), place)
            axes.locator_params(nbins=4)  # each tick costs more to draw than the data
            draw(axes, each)
            axes.set_title(f"{each.operation} (p50 {quantity(each.percentile(50), 's')})", y=1, fontsize="medium")
            legend |= {label: line for line, label in zip(*axes.get_legend_handles_labels(), strict=True)}
        if legend:
            where = 0.5, 1 - 0.28 / height
            figure.legend(legend.values(), list(legend), loc="upper center", bbox_to_anchor=where, ncols=len(legend))
        return charts.render(figure)


def _by_call(axes: Axes, latencies: Latencies) -> None:
    calls = list(enumerate(latencies.counted, 1))
    answered = [order for order, call in calls if call.seconds is not None]
    axes.plot(answered, [seconds * 1000 for seconds in latencies.samples], ".-", color=_BLUE, linewidth=0.5)
    if failed := [order for order, call in calls if call.seconds is None]:
        axes.plot(failed, [0] * len(failed), "x", color=_RED, clip_on=False, label="failed")
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set(xlabel="call", ylabel="latency (ms)", ylim=(0, max(latencies.samples) * 1100))
