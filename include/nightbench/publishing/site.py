"""Writes the pages that span all nights."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import PurePosixPath

from nightbench.findings.replay import current_ledger
from nightbench.model.finding import Ledger
from nightbench.model.history import History
from nightbench.model.run import is_in_the_future
from nightbench.model.summary import Night, Nights, Summary
from nightbench.model.sweep import Sweep
from nightbench.publishing.finding_archive import changed_finding_files
from nightbench.publishing.nights import reported_nights
from nightbench.publishing.overview import overview_files
from nightbench.publishing.steps import steps_of_the_nights
from nightbench.report import site
from nightbench.report.addresses import sweep_address
from nightbench.report.site_data import File, data_path, site_data_files, tabs_file
from nightbench.report.sweep_pages import sweep_page, sweeps_page
from nightbench.report.templating import CHART_LIBRARY, assets, chart_library
from nightbench.steps.listing import list_steps
from nightbench.store import keys
from nightbench.store.index import load_history
from nightbench.store.store import Store

_WRITERS = 8
_CLUSTERS = "clusters/index.html"


def write_site(
    store: Store, history: History, newest: Summary | None = None, series: Iterable[str] | None = None
) -> None:
    """Write all but the nights' own folders.

    A night names its `series`. Without them, the pages of findings that closed long ago are drawn again too.
    """
    ledger, nights = current_ledger(store), reported_nights(store, newest)
    sweeps, since = _stored_sweeps(store), None if not newest else newest.run if series is not None else ""
    steps = list_steps(history, ledger, steps_of_the_nights(store, history, since), sweeps)
    write_files(store, site_data_files(history, set(ledger.excluded), steps))
    write_files(store, _fixed_files(store, history, bool(sweeps)))
    write_files(store, _sweep_files(store, sweeps))
    latest = max((each.run for each in nights if not is_in_the_future(each.run)), default=None)
    is_latest = newest and newest.run == latest
    _write_findings(store, history, ledger, nights, newest if is_latest else None, from_every_night=series is None)
    store.put(keys.NIGHTS, Nights(nights=tuple(nights)))
    if newest and is_latest:
        store.put(keys.LATEST, newest)


def write_list_of_sweeps(store: Store) -> None:
    """When a sweep starts, with all that its page needs on a site that no night has written yet."""
    write_files(store, _fixed_files(store, load_history(store, save=False), has_sweeps=True))
    write_files(store, [sweeps_page(_stored_sweeps(store))])


def findings_page(store: Store, *, triage: bool = False) -> bytes:
    ledger = current_ledger(store)
    return site.findings_page(ledger, load_history(store, save=False).without(ledger.excluded), triage=triage)[1]


def refresh_findings_page(store: Store) -> None:
    """After a decision. The nights' pages are not written again: they take each finding's state from a data file."""
    history = load_history(store, save=False)
    written = (each.key.removeprefix(keys.REPORTS) for each in store.objects.entries(f"{keys.REPORTS}data/"))
    if all(each == data_path("tabs") for each in written):  # the last report was an earlier version's
        write_site(store, history)
    else:
        _write_findings(store, history, current_ledger(store), reported_nights(store))


def _write_findings(
    store: Store,
    whole: History,
    ledger: Ledger,
    nights: list[Night],
    latest: Summary | None = None,
    from_every_night: bool = False,
) -> None:
    files = [
        *changed_finding_files(store, ledger, sorted(set(whole.runs) - whole.filled_in), from_every_night),
        site.findings_page(ledger, whole.without(ledger.excluded)),
        *overview_files(store, whole, ledger, nights, latest),
    ]
    write_files(store, files)


def _stored_sweeps(store: Store) -> list[Sweep]:
    """An earlier version's has its id only in its key."""
    plans = ((each.key, store.find_intact(each.key, Sweep)) for each in store.objects.entries(keys.SWEEP_PLANS))
    return [plan.but(id=PurePosixPath(key).stem) for key, plan in plans if plan]


def _sweep_files(store: Store, sweeps: list[Sweep]) -> Iterator[File]:
    """A sweep writes its own page, unless an earlier version ran it."""
    if sweeps:
        yield sweeps_page(sweeps)
        written = {each.key for each in store.objects.entries(f"{keys.REPORTS}sweeps/")}
        for each in (each for each in sweeps if keys.REPORTS + sweep_address(each.id) not in written):
            failure = None if each.finished else "It has not finished."
            yield sweep_page(each.id, each.request, each, each.finished or each.started, failure)


def _fixed_files(store: Store, history: History, has_sweeps: bool) -> Iterator[File]:
    yield from assets().items()
    sizes = {entry.key: entry.size for entry in store.objects.entries(f"{keys.REPORTS}assets/")}
    if sizes.get(keys.REPORTS + CHART_LIBRARY) != len(chart_library()):
        yield CHART_LIBRARY, chart_library()
    yield from site.script_pages()
    yield "summary.schema.json", json.dumps(Summary.model_json_schema(mode="serialization"), indent=2).encode()
    pages = [each.key for each in store.objects.entries(f"{keys.REPORTS}clusters/")]
    runs_traces = any(each.suite.partition(".")[0] == "trace" for each in history.origins)
    yield tabs_file(clusters=runs_traces or len(pages) > 1, sweeps=has_sweeps)
    if runs_traces and not pages:
        text = "The trace_backfill DAG fills this page, and so does the command nightbench backfill."
        yield site.page(_CLUSTERS, "notice.html", title="No cluster has been backfilled yet", text=text)


def write_files(store: Store, files: Iterable[File]) -> None:
    """Drawing goes on while earlier files are written, and only a few wait in memory."""
    with ThreadPoolExecutor(_WRITERS) as pool:
        writing: deque[Future[None]] = deque()
        for path, content in files:
            writing.append(pool.submit(store.objects.write, keys.REPORTS + path, content))
            if len(writing) > 2 * _WRITERS:
                writing.popleft().result()
        for each in writing:
            each.result()
