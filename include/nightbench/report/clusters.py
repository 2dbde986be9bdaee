"""The comparison of clusters: where their requested CPU and RAM went, and how much of it was wasted."""

from collections.abc import Iterable, Mapping
from typing import Self

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from nightbench import charts
from nightbench.model.document import Document, Value
from nightbench.model.measurement import Label
from nightbench.model.usage import (
    ATTRIBUTIONS,
    ENDINGS,
    MICROS_AN_HOUR,
    RESOURCES,
    TIERS,
    Attribution,
    Quality,
    Resource,
    Usage,
)
from nightbench.report.templating import render

_TITLES: dict[Attribution, str] = {
    "by_last_ending": "by the task's last ending",
    "by_attempt_ending": "by how each attempt ended",
}
_ENDING_COLOURS = dict(zip(ENDINGS, (charts.COLOURS[place] for place in (4, 1, 2, 3, 6, 7)), strict=True))
_SMALLEST_LABELLED_SHARE = 0.07


class ResourceUse(Value):
    hours: float
    shares: dict[Attribution, dict[str, float]]
    """Of `hours`, by the ending's code. Empty if there are no hours."""
    waste: float | None
    waste_by_tier: dict[str, float]
    """Each as a share of that tier's own hours."""

    @classmethod
    def of(cls, usage: Usage, resource: Resource) -> Self:
        total = usage.total(resource)
        wastes = {tier: amounts.waste(resource) for tier, amounts in usage.by_tier.items()}
        return cls(
            hours=total / MICROS_AN_HOUR,
            shares={
                attribution: {code: usage.amount(attribution, resource, code) / total for code in ENDINGS if total}
                for attribution in ATTRIBUTIONS
            },
            waste=usage.waste(resource),
            waste_by_tier={tier: waste for tier, waste in wastes.items() if waste is not None},
        )


class Cluster(Value):
    name: str
    label: Label | None
    partial: bool
    warnings: tuple[str, ...]
    computed: str
    locations: tuple[str, ...]
    days: float
    tasks: int
    quality: Quality
    resources: dict[Resource, ResourceUse]

    @classmethod
    def of(cls, usage: Usage) -> Self:
        return cls(
            name=usage.cluster,
            label=usage.label,
            partial=usage.partial,
            warnings=usage.warnings,
            computed=f"{usage.computed:%Y-%m-%d %H:%M} UTC",
            locations=usage.input.locations,
            days=(usage.window.end_micros - usage.window.start_micros) / MICROS_AN_HOUR / 24,
            tasks=sum(usage.tasks.values()),
            quality=usage.quality,
            resources={resource: ResourceUse.of(usage, resource) for resource in RESOURCES},
        )

    @property
    def title(self) -> str:
        marks = ", ".join(mark for mark in (self.label, "partial" * self.partial) if mark)
        return f"{self.name} ({marks})" if marks else self.name


class ClusterComparison(Document):
    clusters: tuple[Cluster, ...]
    failures: dict[str, str]
    """By cluster, why its latest backfill gave no result. An earlier result is still among `clusters`."""

    @classmethod
    def of(cls, results: Iterable[Usage], failures: Mapping[str, str]) -> Self:
        ordered = sorted(results, key=lambda usage: (usage.label is not None, usage.cluster))
        return cls(clusters=tuple(map(Cluster.of, ordered)), failures=dict(sorted(failures.items())))

    @property
    def tiers(self) -> list[str]:
        seen = {tier for each in self.clusters for use in each.resources.values() for tier in use.waste_by_tier}
        return [tier for tier in TIERS if tier in seen]


def comparison_files(comparison: ClusterComparison) -> dict[str, bytes]:
    """By name, with the page last, so that it never shows a plot that is not there yet."""
    plots = {}
    if comparison.clusters:
        plots = {f"{attribution}.png": _share_plot(comparison, attribution) for attribution in ATTRIBUTIONS}
        plots["waste_by_tier.png"] = _waste_plot(comparison)
    page = render_comparison("clusters.html", comparison, root="../", folder="")
    return plots | {"clusters.json": comparison.encode(), "index.html": page.encode()}


def render_comparison(template: str, comparison: ClusterComparison | None, *, folder: str, **values: object) -> str:
    """A page that shows the comparison. `folder` leads from it to the comparison's files."""
    return render(template, comparison=comparison, folder=folder, endings=ENDINGS, attributions=_TITLES, **values)


def _name_rows(axes: Axes, comparison: ClusterComparison, title: str) -> None:
    axes.set_yticks(range(len(comparison.clusters)), [cluster.title for cluster in comparison.clusters])
    axes.set_ylim(len(comparison.clusters) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", visible=False)
    axes.set_title(title)


def _share_plot(comparison: ClusterComparison, attribution: Attribution) -> bytes:
    with charts.figure(10, 1.3 + 0.45 * len(comparison.clusters)) as figure:
        for resource, axes in zip(RESOURCES, figure.subplots(1, 2, sharey=True), strict=True):
            left = [0.0] * len(comparison.clusters)
            for code, colour in _ENDING_COLOURS.items():
                shares = [each.resources[resource].shares[attribution].get(code, 0) for each in comparison.clusters]
                bars = axes.barh(range(len(shares)), shares, left=left, color=colour, edgecolor="white")
                labels = [f"{share:.0%}" if share >= _SMALLEST_LABELLED_SHARE else "" for share in shares]
                axes.bar_label(bars, labels, label_type="center", color="white" if code == "8" else "black")
                left = [start + share for start, share in zip(left, shares, strict=True)]
            axes.set_xlim(0, 1)
            _name_rows(axes, comparison, f"Requested {resource.upper()}, {_TITLES[attribution]}")
        handles = [Patch(color=colour, label=ENDINGS[code]) for code, colour in _ENDING_COLOURS.items()]
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
        return charts.render(figure)


def _waste_plot(comparison: ClusterComparison) -> bytes:
    tiers = comparison.tiers
    colours = dict(zip(TIERS, charts.COLOURS, strict=False))
    height = 0.8 / max(1, len(tiers))
    with charts.figure(10, 1.3 + 0.2 * (1 + len(tiers)) * len(comparison.clusters)) as figure:
        for resource, axes in zip(RESOURCES, figure.subplots(1, 2, sharex=True, sharey=True), strict=True):
            for row, cluster in enumerate(comparison.clusters):
                wastes = cluster.resources[resource].waste_by_tier
                for place, (tier, waste) in enumerate(wastes.items()):
                    bar = axes.barh(row + (place - (len(wastes) - 1) / 2) * height, waste, height, color=colours[tier])
                    axes.bar_label(bar, [f"{waste:.0%}"], padding=2)
            axes.margins(x=0.1)
            _name_rows(axes, comparison, f"Wasted share of each tier's requested {resource.upper()}")
        handles = [Patch(color=colours[tier], label=tier) for tier in tiers]
        figure.legend(handles=handles, loc="outside lower center", ncols=max(1, len(handles)))
        return charts.render(figure)
