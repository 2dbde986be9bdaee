"""Writes the pages that span all nights."""

import json
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from nightbench.analysis.changepoints import change_points
from nightbench.findings.replay import current_ledger
from nightbench.model.history import History
from nightbench.model.run import is_in_the_future
from nightbench.model.summary import Nights, Summary
from nightbench.publishing.nights import reported_nights
from nightbench.report import site
from nightbench.report.site import File
from nightbench.report.templating import assets
from nightbench.store import keys
from nightbench.store.index import load_history
from nightbench.store.store import Store

_WRITERS = 8
_CLUSTERS = "clusters/index.html"


def write_site(
    store: Store, history: History, newest: Summary | None = None, series: Iterable[str] | None = None
) -> None:
    """Write the index and the findings, and the pages of all series, or of those in `series` and any that lack one."""
    ledger, nights = current_ledger(store), reported_nights(store, newest)
    unreported = sorted(set(store.run_ids()) - history.filled_in - {night.run for night in nights})
    history = history.without(ledger.excluded)
    drawn = {entry.key.removeprefix(keys.REPORTS) for entry in store.objects.entries(f"{keys.REPORTS}series/")}
    named = set(history.tracks if series is None else series)
    wanted = [key for key in history.tracks if key in named or site.series_path(key) not in drawn]

    write_files(store, site.series_pages(wanted, history, ledger, change_points))
    files = [
        *assets().items(),
        ("summary.schema.json", json.dumps(Summary.model_json_schema(mode="serialization"), indent=2).encode()),
        site.series_index(history, ledger),
        site.findings_page(ledger, history),
        site.index_page(nights, unreported, ledger, history),
    ]
    if not any(store.objects.entries(f"{keys.REPORTS}clusters/")):
        text = "`nightbench backfill` or the trace_backfill DAG fills this page."
        files.append(site.page(_CLUSTERS, "notice.html", title="No cluster has been backfilled yet", text=text))
    write_files(store, files)
    store.put(keys.NIGHTS, Nights(nights=tuple(nights)))
    if newest and newest.run == max((each.run for each in nights if not is_in_the_future(each.run)), default=None):
        store.put(keys.LATEST, newest)


def findings_page(store: Store, *, triage: bool = False) -> bytes:
    ledger = current_ledger(store)
    return site.findings_page(ledger, load_history(store, save=False).without(ledger.excluded), triage=triage)[1]


def refresh_findings_page(store: Store) -> None:
    store.objects.write(f"{keys.REPORTS}findings.html", findings_page(store))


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
