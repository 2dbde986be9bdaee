"""format-2/ is a store of ten nights of a toy git subject, less the pages that `nightbench report` draws again.

It holds a slowdown that screening confirmed and that was acknowledged, reopened and muted; an excluded night; a passed
limit; a slower machine; and a last screening that ran out of budget.
Never change it: when a test here fails, the code has broken its users' stores.
"""

import json
import shutil
from pathlib import Path

import pytest

from nightbench.findings.replay import current_ledger
from nightbench.model.finding import Ledger
from nightbench.night.notify import notify
from nightbench.night.report import write_report
from nightbench.settings.context import Context
from tests.made_up import store_night

FIXTURE = Path(__file__).with_name("format-2")
LATEST = json.loads((FIXTURE / "reports/latest.json").read_text())


@pytest.fixture
def context(tmp_path, configure, mailbox):
    shutil.copytree(FIXTURE, tmp_path / "store")
    configure(f'store = "store"\n{mailbox.settings}when = "news"')
    return Context.open()


def test_the_evidence_and_decisions_replay_to_the_stored_findings(context):
    ledger = current_ledger(context.store, from_the_start=True)
    assert ledger == context.store.get(f"runs/{LATEST['run']}/findings.json", Ledger)
    assert {each.id: (each.kind, each.evidence, each.state) for each in ledger.findings} == {
        "2cd2730b": ("regression", "experiment", "muted"),
        "8ad4d86a": ("regression", "limit", "confirmed"),
        "61f06e90": ("environment", "history", "confirmed"),
    }
    assert list(ledger.excluded) == ["20261226T101324-527cef341"]


def test_the_last_report_is_drawn_again_as_it_was(context):
    again = write_report(context, context.store.run(LATEST["run"]))
    assert again.verdict == LATEST["verdict"]
    assert again.headline == "No new regression, with 1 finding still open, 1 finding muted and 2 series undecided."
    assert again.suites["toy"].coverage.undecided == 2


def test_the_next_night_keeps_the_references_and_announces_nothing_twice(context, mailbox):
    references = current_ledger(context.store).references
    summary = write_report(context, store_night(context.store, 400, {"new": 1}))
    notify(context, summary)
    assert [each.id for each in summary.findings] == [each["id"] for each in LATEST["findings"]]
    assert (len(references), mailbox.messages) == (1, [])
    assert references.items() <= current_ledger(context.store).references.items()
