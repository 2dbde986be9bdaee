"""One night's folder of the site: its page, and each suite's tables, plots and flame graphs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from nightbench.model.document import digest
from nightbench.model.experiment import Experiment, by_case
from nightbench.model.history import History, profile_name
from nightbench.model.profile import Profile
from nightbench.model.result import Result, Results
from nightbench.model.run import Run
from nightbench.model.summary import Summary
from nightbench.report.flame import differential_flame_graph, flame_graph
from nightbench.report.plots import suite_plots
from nightbench.report.site import File, page, small_charts
from nightbench.report.trends import trends

CARDS_A_SECTION = 12
"""Further findings are lines of a table, which keeps the page small on the worst of nights."""


@dataclass(frozen=True)
class Attachments:
    """The files of a result that are still in the store, by name."""

    artifacts: dict[str, bytes] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)
    first_profiles: dict[str, tuple[str, Profile]] = field(default_factory=dict)
    """The oldest profile of the same benchmark, with its run."""


@dataclass(frozen=True)
class Link:
    file: str
    title: str


@dataclass(frozen=True)
class Flames:
    title: str
    latest: str
    samples: int
    first: str | None = None
    first_run: str | None = None
    difference: str | None = None


def cause_graphs(run: str, experiments: Sequence[Experiment]) -> Iterator[File]:
    for pair in (pair for experiment in experiments for pair in experiment.profiles):
        yield f"{run}/{pair.file}", differential_flame_graph(pair.base, pair.head, pair.title).encode()


def night_page(summary: Summary, history: History) -> File:
    charts = small_charts(summary.listed("new")[:CARDS_A_SECTION], history)
    return page(
        f"{summary.run}/index.html",
        "night.html",
        summary=summary,
        stamp=_stamp(summary),
        charts=charts,
        cards=CARDS_A_SECTION,
        tracks=history.tracks,
        trends=trends(history),
    )


def pending_page(run: Run, results: Results) -> File:
    """For a run whose report has not been written."""
    stamp = digest([each.attempt for each in results.counted.values()])
    return page(f"{run.id}/index.html", "pending.html", run=run, results=results.counted, stamp=stamp)


def _stamp(summary: Summary) -> str:
    """An open page loads itself again when this changes."""
    return digest(summary.headline, [(each.status, each.seconds) for each in summary.suites.values()])


def render_suite(
    summary: Summary,
    name: str,
    result: Result | None,
    attachments: Attachments | None,
    history: History,
    experiments: Sequence[Experiment],
) -> Iterator[File]:
    """The suite's page, after the files that it shows. A run that was pruned has no `attachments`."""
    files: dict[str, bytes] = {}
    pictures: list[Link] = []
    downloads: list[Link] = []
    flames, lost = [], [] if attachments else ["its plots and flame graphs"]
    if result and attachments:
        for artifact in result.artifacts:
            if artifact.file in attachments.artifacts:
                link = Link(f"{name}/{artifact.file}", artifact.title)
                files[link.file] = attachments.artifacts[artifact.file]
                (pictures if artifact.is_picture else downloads).append(link)
            else:
                lost.append(artifact.title)
        for number, plot in enumerate(suite_plots(result), 1):
            pictures.append(Link(f"{name}/samples-{number}.png", plot.title))
            files[pictures[-1].file] = plot.png
        for stored in result.profiles:
            if latest := attachments.profiles.get(stored.file):
                stem = f"{name}/{stored.file.removesuffix('.folded')}"
                flames.append(_flames(stem, latest, attachments.first_profiles.get(stored.file), files))
            else:
                lost.append(f"the profile of {profile_name(stored)}")
    yield from ((f"{summary.run}/{file}", content) for file, content in files.items())
    findings = summary.findings_of(name)
    held_by = {
        shift.series.id: each
        for each in sorted(findings, key=lambda each: (each.is_open, each.is_established))
        for shift in each.shifts
        if not shift.recovered and each.label != "resolved"
    }
    yield page(
        f"{summary.run}/suite-{name}.html",
        "suite.html",
        summary=summary,
        stamp=_stamp(summary),
        name=name,
        findings=findings,
        held_by=held_by,
        suite=summary.suites[name],
        result=result,
        pictures=pictures,
        downloads=downloads,
        flames=flames,
        lost=lost,
        at_night=by_case(result.measurements if result else ()),
        tracked=history.tracks,
        experiments=[each for each in experiments if result and (each.suite, each.attempt) == (name, result.attempt)],
    )


def _flames(stem: str, latest: Profile, oldest: tuple[str, Profile] | None, files: dict[str, bytes]) -> Flames:
    """Add a profile's graphs to `files`, and return the links to them."""
    title = profile_name(latest)
    files[f"{stem}.folded"] = latest.folded().encode()
    files[f"{stem}.svg"] = flame_graph(latest, title).encode()
    if oldest is None:
        return Flames(title, stem, latest.samples)
    run, first = oldest
    difference = differential_flame_graph(first, latest, f"{title}: since the first profile")
    files[f"{stem}-first.svg"] = flame_graph(first, title).encode()
    files[f"{stem}-difference.svg"] = difference.encode()
    return Flames(title, stem, latest.samples, f"{stem}-first", run, f"{stem}-difference")
