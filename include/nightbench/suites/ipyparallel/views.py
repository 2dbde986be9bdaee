"""The suite's tables, and the plots of how each workload scales with its size and each view with the engines."""

from typing import get_args

from nightbench.model.measurement import TIME, Measurement, Metric
from nightbench.model.result import Table
from nightbench.model.units import count, quantity
from nightbench.suites.contract import Artifact
from nightbench.suites.ipyparallel.plan import LATENCY, SUBMIT_TIME, TASK_RATE, THROUGHPUT, WORKLOADS, IpyparallelCase
from nightbench.suites.ipyparallel.settings import View

Results = dict[IpyparallelCase, dict[Metric, Measurement]]

_COLUMNS = (TIME, SUBMIT_TIME, TASK_RATE, LATENCY, THROUGHPUT)
_PLOTTED = ((TASK_RATE, "tasks a second", 1), (LATENCY, "latency of a task (ms)", 1e3))


def _cell(measurement: Measurement | None) -> str:
    if measurement is None:
        return ""
    shown = quantity(measurement.value, measurement.metric.unit)
    return shown if measurement.spread is None else f"{shown} ±{measurement.spread:.0%}"


def results_table(results: Results, engines: int) -> Table:
    return Table(
        title=f"ipyparallel on {count(engines, 'engine')} (median ± half the interquartile range)",
        columns=("Workload", "size", *(metric.name for metric in _COLUMNS)),
        rows=tuple(
            (case.workload.name, f"{case.size:,}", *(_cell(found.get(metric)) for metric in _COLUMNS))
            for case, found in results.items()
        ),
    )


def scaling_plot(results: Results) -> Artifact:
    from nightbench import charts

    workloads = [each for each in WORKLOADS if any(case.workload is each for case in results)]
    with charts.figure(7, 0.4 + 1.9 * len(workloads)) as figure:
        grid = figure.subplots(len(workloads), len(_PLOTTED), sharex="row", squeeze=False)
        for row, workload in zip(grid, workloads, strict=True):
            for axes, (metric, label, factor) in zip(row, _PLOTTED, strict=True):
                points = {
                    case.size: found[metric]
                    for case, found in results.items()
                    if case.workload is workload and metric in found
                }
                low, high = ([each.quartiles[side] * factor for each in points.values()] for side in (0, 1))
                axes.fill_between(list(points), low, high, color=charts.COLOURS[0], alpha=0.2, linewidth=0)
                axes.plot(list(points), [each.value * factor for each in points.values()], "o-", c=charts.COLOURS[0])
                axes.set(xscale="log", xlabel=workload.size_means, ylabel=label, ylim=(0, 1.1 * max(high, default=1)))
            row[0].set_title(workload.name, fontsize=9)
            row[0].xaxis.set_major_formatter("{x:,.0f}")
            row[0].xaxis.set_minor_formatter("")
            row[0].xaxis.get_major_locator().set_params(numticks=4)
        figure.suptitle("Median, with the interquartile range shaded", fontsize=9)
        return Artifact("scaling.png", "How each workload scales", charts.render(figure))


def _curves(results: Results) -> dict[tuple[str, str], dict[int, Measurement]]:
    """For each fan-out and view, the latency by the number of engines."""
    curves: dict[tuple[str, str], dict[int, Measurement]] = {}
    for case, found in results.items():
        if case.workload.fan_out and LATENCY in found:
            curves.setdefault((case.workload.fan_out, case.workload.view), {})[case.size] = found[LATENCY]
    return curves


def fan_outs_table(results: Results) -> Table:
    sizes = sorted({case.size for case in results})
    return Table(
        title="ipyparallel: a task to every engine and back (median ± half the interquartile range)",
        columns=("Fan-out", "view", *(count(engines, "engine") for engines in sizes)),
        rows=tuple((*names, *(_cell(curve.get(each)) for each in sizes)) for names, curve in _curves(results).items()),
    )


def engines_plot(results: Results, cores: float) -> Artifact:
    from nightbench import charts

    curves, sizes = _curves(results), sorted({case.size for case in results})
    fan_outs = list(dict.fromkeys(case.workload.fan_out for case in results))
    with charts.figure(7, 0.4 + 2.4 * len(fan_outs)) as figure:
        for fan_out, axes in zip(fan_outs, figure.subplots(len(fan_outs), squeeze=False).flat, strict=True):
            for view, colour, dashes in zip(get_args(View), charts.COLOURS, charts.DASHES, strict=False):
                if curve := curves.get((fan_out or "", view)):
                    low, high = ([each.quartiles[side] * 1e3 for each in curve.values()] for side in (0, 1))
                    axes.fill_between(list(curve), low, high, color=colour, alpha=0.15, linewidth=0)
                    medians = [each.value * 1e3 for each in curve.values()]
                    axes.plot(list(curve), medians, marker="o", c=colour, linestyle=dashes, label=view)
            if sizes[0] <= cores < sizes[-1]:
                axes.axvline(cores, c=charts.COLOURS[-1], linewidth=1, label=f"cores: {cores:g}")
            axes.set(xscale="log", xlabel="engines", ylabel="to every engine and back (ms)", ylim=(0, None))
            axes.set_xticks(sizes, list(map(str, sizes)))
            axes.set_xticks([], minor=True)
            axes.set_title(fan_out, fontsize=9)
            charts.legend_beside(axes)
        figure.suptitle("Median, with the interquartile range shaded", fontsize=9)
        return Artifact("engines.png", "How each view scales with the engines", charts.render(figure))
