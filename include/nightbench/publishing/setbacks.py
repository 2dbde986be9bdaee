"""Puts on the site why a run is red where its report can't say so: it has none, or its delivery failed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from nightbench.findings.replay import current_ledger
from nightbench.model.errors import NightbenchError
from nightbench.model.run import Run
from nightbench.model.summary import Summary
from nightbench.publishing.site import write_files, write_site
from nightbench.settings.context import Context
from nightbench.store import keys
from nightbench.store.index import load_history
from nightbench.store.store import Store

log = logging.getLogger(__name__)


def record_failure(store: Store, run: Run, reason: str) -> None:
    """For a run that ended before its message could be sent. A reason that its report already gives is kept."""
    if summary := store.find_intact(keys.summary(run.id), Summary):
        record_delivery(store, run.id, summary.undelivered or reason)
    else:
        store.put(keys.run_record(run.id), run.but(failure=reason))
        write_site(store, load_history(store), series=())


def record_delivery(store: Store, run: str, failure: str | None) -> None:
    """The pages are written again only if this is not what they say."""
    summary = store.find_intact(keys.summary(run), Summary)
    if not summary or summary.undelivered == failure:
        return
    from nightbench.report.night_pages import night_page  # it loads matplotlib

    summary, whole = summary.but(undelivered=failure), load_history(store)
    write_files(store, [night_page(summary, whole.until(run).without(set(current_ledger(store).excluded) - {run}))])
    write_site(store, whole, summary, series=())
    store.put(keys.summary(run), summary)  # last, so that a retry finishes the pages


@contextmanager
def if_possible(context: Context) -> Iterator[None]:
    """For recording a failure, which a fault of the store must not hide."""
    try:
        yield
    except NightbenchError as error:
        log.warning("The site does not show this failure: %s", context.explain(error))
