"""Writes one night's folder of the site, reading from the store what its pages show."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

from nightbench.analysis.settings import MINIMUM_EFFECT
from nightbench.model.errors import Damaged, NotStored
from nightbench.model.experiment import Experiment
from nightbench.model.history import History, profile_name
from nightbench.model.result import Result, Results
from nightbench.model.summary import Summary
from nightbench.publishing.messages import message_of
from nightbench.publishing.site import write_files
from nightbench.report.message import MOST_LISTED
from nightbench.report.night_pages import Attachments, cause_graphs, night_page, render_suite
from nightbench.report.plots import shift_plot
from nightbench.report.site import File
from nightbench.settings.context import Context
from nightbench.store import keys
from nightbench.store.store import Store, stored_experiments

log = logging.getLogger(__name__)


def publish_night(context: Context, summary: Summary, results: Results, history: History) -> None:
    """Write the pages, then the message, which shows their plots, then the summary, which marks the report as whole."""
    store, run = context.store, summary.run
    write_files(store, _night_files(store, summary, results, history))
    message = message_of(context, summary)
    texts = {"message.txt": f"{message.subject}\n\n{message.text()}", "message.html": message.html()}
    write_files(store, ((f"{run}/{name}", text.encode()) for name, text in texts.items()))
    store.put(keys.summary(run), summary)


def _night_files(store: Store, summary: Summary, results: Results, history: History) -> Iterator[File]:
    run, new, experiments = summary.run, summary.listed("new"), stored_experiments(store, summary.run)
    for name, suite in summary.suites.items():
        if suite.status != "skipped":
            yield from suite_pages(store, summary, name, results.counted.get(name), history, experiments)
    for finding in new[:MOST_LISTED]:
        if track := history.tracks.get(finding.worst.series.id):
            yield keys.finding_plot(run, finding.id).removeprefix(keys.REPORTS), shift_plot(track, finding.worst)
    yield from cause_graphs(run, experiments)
    yield from _graphs_never_drawn(store, summary)
    yield night_page(summary, history)


def _graphs_never_drawn(store: Store, summary: Summary) -> Iterator[File]:
    """Those of open findings from a night that ended before its report was written."""
    graphs = {each.flame_graph for each in summary.findings if each.flame_graph and (each.is_open or each.news)}
    for run in {each.partition("/")[0] for each in graphs} - {summary.run}:
        drawn = {each.key.removeprefix(keys.REPORTS) for each in store.objects.entries(f"{keys.REPORTS}{run}/")}
        if any(each.startswith(f"{run}/") for each in graphs - drawn):
            yield from cause_graphs(run, stored_experiments(store, run))


def suite_pages(
    store: Store,
    summary: Summary,
    name: str,
    result: Result | None,
    history: History,
    experiments: Sequence[Experiment],
    *,
    pruned: bool = False,
) -> Iterator[File]:
    attachments = None if pruned else _attachments(store, result, history) if result else Attachments()
    experiments = [each.without_loose_clearings(history.series, MINIMUM_EFFECT) for each in experiments]
    return render_suite(summary, name, result, attachments, history, experiments)


def _attachments(store: Store, result: Result, history: History) -> Attachments:
    found, where = Attachments(), (result.run, result.suite, result.attempt)
    for artifact in result.artifacts:
        with suppress(NotStored):
            found.artifacts[artifact.file] = store.objects.read(keys.attempt_folder(*where) + artifact.file)
    for stored in result.profiles:
        with suppress(NotStored):
            found.profiles[stored.file] = store.profile(*where, stored)
        first = history.first_profiled(result.suite, result.testbed.name, title := profile_name(stored))
        if first and first.run != result.run:
            then = first.run, first.suite, first.attempt
            try:
                header = next(each for each in store.result(*then).profiles if profile_name(each) == title)
                found.first_profiles[stored.file] = first.run, store.profile(*then, header)
            except (NotStored, Damaged) as error:
                log.warning("The first profile of %s is not shown: %s", title, error)
    return found
