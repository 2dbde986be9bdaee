"""The plots that every suite gets, and the small one in a message."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os.path import commonprefix

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from nightbench import charts
from nightbench.model.experiment import by_case
from nightbench.model.finding import Shift
from nightbench.model.history import Track
from nightbench.model.measurement import Measurement, Metric
from nightbench.model.result import Result
from nightbench.model.units import scale
from nightbench.report.wording import one_line

ROWS_A_PLOT = 30
MOST_PLOTS = 6
_LONGEST_LABEL = 48
_MOST_SAMPLES = 200
_NIGHTS_SHOWN = 30


@dataclass(frozen=True)
class Plot:
    title: str
    png: bytes


def suite_plots(result: Result) -> Iterator[Plot]:
    """The samples of each metric, by benchmark. Single values are left to the table, unless there is nothing else."""
    by_metric: dict[Metric, list[Measurement]] = defaultdict(list)
    for found in result.measurements:
        by_metric[found.metric].append(found)
    telling = {
        metric: rows for metric, rows in by_metric.items() if metric.alerts and sum(len(r.samples) for r in rows) > 1
    }
    telling = {metric: rows for metric, rows in telling.items() if any(any(row.samples) for row in rows)}
    has_own = any(each.is_picture for each in result.artifacts)
    labels = f" [{', '.join(result.labels)}]" if result.labels else ""
    for metric, rows in list((telling or ({} if has_own else dict(list(by_metric.items())[:2]))).items())[:MOST_PLOTS]:
        largest = {each.identity for each in sorted(rows, key=lambda each: -abs(each.value))[:ROWS_A_PLOT]}
        part = f", the {ROWS_A_PLOT} largest of {len(rows)}" if len(rows) > ROWS_A_PLOT else ""
        title = f"{result.suite}: {metric.name}{part}{labels}"
        yield Plot(title, _samples(title, metric, [each for each in rows if each.identity in largest]))


def distinct_labels(names: Sequence[str], longest: int = _LONGEST_LABEL) -> list[str]:
    """Long names are cut around the place where each first differs from the name most like it."""
    names = [" ".join(name.split()) for name in names]

    def label(name: str) -> str:
        shared = max((len(commonprefix([name, other])) for other in names if other != name), default=0)  # noqa: RUF071
        if len(name) <= longest or shared < longest - 8:
            return one_line(name, longest)
        start = longest // 3
        rest = name[min(shared - 4, len(name) - (longest - start - 1)) :]
        return f"{name[:start]}…{one_line(rest, longest - start - 1)}"

    labels = list(map(label, names))
    return [
        f"{each} ({labels[: at + 1].count(each)})" if labels.count(each) > 1 else each for at, each in enumerate(labels)
    ]


def _samples(title: str, metric: Metric, rows: Sequence[Measurement]) -> bytes:
    points = [
        (at, value) for at, row in enumerate(rows) for value in row.samples[:: len(row.samples) // _MOST_SAMPLES + 1]
    ]
    places, samples = zip(*points, strict=True)
    wide = min(samples) > 0 and max(samples) > 50 * min(samples)
    middle = math.sqrt(min(samples)) * math.sqrt(max(samples)) if wide else max(map(abs, samples))
    divisor, unit = scale(middle, metric.unit)
    values = [each / divisor for each in samples]
    with charts.figure(7, 1.3 + 0.22 * len(rows)) as figure:
        axes = figure.subplots()
        axes.scatter(values, places, color=charts.COLOURS[0], alpha=0.45, s=22, linewidth=0)
        axes.scatter([row.value / divisor for row in rows], range(len(rows)), marker="|", s=130, color="black")
        axes.set_yticks(range(len(rows)), distinct_labels([name for name, _ in by_case(rows)]))
        axes.set_ylim(len(rows) - 0.4, -0.6)
        if wide:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(numticks=7))
        else:
            axes.set_xlim(min(0, min(values) * 1.05), max(0, max(values) * 1.05) or 1)
            axes.locator_params(axis="x", nbins=5)
        _plain_numbers(axes.xaxis)
        name = metric.name + (f" ({unit})" if unit else "") + (", log scale" if wide else "")
        axes.set_xlabel(f"{name}; {metric.better} is better\ndots: samples; bar: median")
        figure.suptitle(title, x=0.01, ha="left")
        return charts.render(figure)


def shift_plot(track: Track, shift: Shift) -> bytes:
    shown = track.values[-_NIGHTS_SHOWN:]
    divisor, unit = scale(max(abs(shown).max(), abs(shift.baseline)), track.series.metric.unit)
    values, baseline = shown / divisor, shift.baseline / divisor
    with charts.figure(4.6, 1.35) as figure:
        axes = figure.subplots()
        axes.axhline(baseline, color=charts.COLOURS[6], linestyle="--", linewidth=1)
        axes.annotate(
            "baseline",
            (1, baseline),
            xycoords=("axes fraction", "data"),
            xytext=(3, -3),
            textcoords="offset points",
        )
        axes.plot(values, marker="o", markersize=3, linewidth=1.2, color=charts.COLOURS[0])
        axes.plot(len(values) - 1, values[-1], marker="D", color=charts.COLOURS[1])
        axes.set_xticks([0, len(values) - 1], [f"{track.origin(-len(values)).time:%Y-%m-%d}", "this run"])
        axes.locator_params(axis="y", nbins=3)
        axes.margins(y=0.15)
        axes.set_ylabel(unit)
        _plain_numbers(axes.yaxis)
        return charts.render(figure, dpi=180)


def _plain_numbers(axis: Axis) -> None:
    """The values are already in the one unit that the axis' label names."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:z,.12g}".replace("-", "−")))
    axis.set_minor_formatter(NullFormatter())
