"""Keeps the page of every finding that there has been, though the ledger drops a closed one after a while."""

import logging
from collections.abc import Iterator, Sequence

from nightbench.findings.replay import kept_ledger
from nightbench.findings.transitions import upgraded
from nightbench.model.errors import NotStored
from nightbench.model.finding import Ledger
from nightbench.report.finding_pages import PARTS, FindingPage, finding_files, finding_page, part_name, up_to_date
from nightbench.report.site_data import File, content_of, data_path
from nightbench.store import keys
from nightbench.store.store import Store

log = logging.getLogger(__name__)


def changed_finding_files(
    store: Store, ledger: Ledger, nights: Sequence[str], from_every_night: bool
) -> Iterator[File]:
    held: dict[str, bytes] = {}
    pages: dict[str, FindingPage] = {}
    for path in (data_path(part_name(number)) for number in range(PARTS)):
        try:
            content = store.objects.read(keys.REPORTS + path)
            pages |= {key: FindingPage.model_validate(page) for key, page in dict(content_of(content)).items()}
            held[path] = content
        except (NotStored, ValueError, TypeError) as error:
            log.debug("The findings' pages are drawn again from the nights: %s", error)
            from_every_night = True
    if from_every_night:
        # A ledger keeps a closed finding for longer than a month, so each month's last one is enough.
        for old in filter(None, (kept_ledger(store, run) for run in {run[:6]: run for run in nights}.values())):
            pages |= {each.id: finding_page(each) for each in upgraded(old).findings if not each.is_open}
    return (file for file in finding_files(up_to_date(pages, ledger), ledger) if held.get(file[0]) != file[1])
