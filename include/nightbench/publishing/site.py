"""Writes the pages that span all nights."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from nightbench.analysis.changepoints import change_points
from nightbench.findings.replay import current_ledger
from nightbench.model.finding import Ledger
from nightbench.model.history import History
from nightbench.model.run import is_in_the_future
from nightbench.model.summary import Night, Nights, Summary
from nightbench.model.sweep import Sweep
from nightbench.publishing.finding_archive import changed_finding_files
from nightbench.publishing.nights import reported_nights
from nightbench.report import site
from nightbench.report.site_data import File, data_path, history_files, tabs_file
from nightbench.report.templating import CHART_LIBRARY, assets, chart_library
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
    plans = (store.find_intact(entry.key, Sweep) for entry in store.objects.entries(keys.SWEEP_PLANS))
    write_files(store, history_files(history, set(ledger.excluded), filter(None, plans), change_points))
    write_files(store, _fixed_files(store, history))
    latest = max((each.run for each in nights if not is_in_the_future(each.run)), default=None)
    is_latest = newest and newest.run == latest
    _write_findings(store, history, ledger, nights, newest if is_latest else None, from_every_night=series is None)
    store.put(keys.NIGHTS, Nights(nights=tuple(nights)))
    if newest and is_latest:
        store.put(keys.LATEST, newest)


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
    unreported = sorted(set(store.run_ids()) - whole.filled_in - {night.run for night in nights})
    history, latest = whole.without(ledger.excluded), latest or store.find_intact(keys.LATEST, Summary)
    files = [
        *changed_finding_files(store, ledger, sorted(set(whole.runs) - whole.filled_in), from_every_night),
        site.findings_page(ledger, history),
        site.nights_page(nights, unreported, ledger),
        site.index_page(nights, unreported, ledger, history, latest),
    ]
    write_files(store, files)


def _fixed_files(store: Store, history: History) -> Iterator[File]:
    yield from assets().items()
    sizes = {entry.key: entry.size for entry in store.objects.entries(f"{keys.REPORTS}assets/")}
    if sizes.get(keys.REPORTS + CHART_LIBRARY) != len(chart_library()):
        yield CHART_LIBRARY, chart_library()
    yield from site.script_pages()
    yield "summary.schema.json", json.dumps(Summary.model_json_schema(mode="serialization"), indent=2).encode()
    pages = [each.key for each in store.objects.entries(f"{keys.REPORTS}clusters/")]
    runs_traces = any(each.suite.partition(".")[0] == "trace" for each in history.origins)
    yield tabs_file(clusters=runs_traces or len(pages) > 1)
    if runs_traces and not pages:
        text = "`nightbench backfill` or the trace_backfill DAG fills this page."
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
