"""format-1/ is a store that version 0.1.0 wrote, less the pages and pictures that `nightbench report` draws again.

It holds an import, a night with a failed suite, two nights across a joblib regression, triage and a backfill.
Never change it: when a test here fails, the code has broken its users' stores.
"""

import json
import shutil
from pathlib import Path

import pytest

from nightbench.findings.replay import current_ledger
from nightbench.night.analyse import analyse
from nightbench.night.notify import notify
from nightbench.night.report import write_report
from nightbench.settings.context import Context
from nightbench.store.index import load_history
from nightbench.suites.trace.backfill.results import write_comparison
from tests.made_up import store_night

FIXTURE = Path(__file__).with_name("format-1")
SUMMARIES = [json.loads(path.read_text()) for path in sorted(FIXTURE.glob("reports/*/summary.json"))]


@pytest.fixture
def context(tmp_path, configure):
    shutil.copytree(FIXTURE, tmp_path / "store")
    configure('store = "store"')
    return Context.open()


@pytest.mark.parametrize("rebuild", [False, True])
def test_every_point_is_in_the_series_that_it_was_in(context, caplog, rebuild):
    tracks = load_history(context.store, rebuild=rebuild).tracks
    points = {
        (key, track.origin(point).run): value
        for key, track in tracks.items()
        for point, value in enumerate(track.values)
    }
    reported = {
        (reading["series"], summary["run"]): reading["value"]
        for summary in SUMMARIES
        for suite in summary["suites"].values()
        for reading in suite["readings"]
    }
    assert (len(reported), caplog.text) == (98, "")
    assert reported.items() <= points.items()
    assert [value for key, value in points.items() if key not in reported] == [0.0125, 0.01275, 0.01225]


def test_the_reports_are_drawn_again_as_they_were(context, tmp_path):
    for stored in SUMMARIES:
        again = write_report(context, context.store.run(stored["run"]))
        assert again.verdict == stored["verdict"]
        assert again.headline == stored["headline"] or "too little history" in stored["headline"]  # now reworded
    assert [each["verdict"] for each in SUMMARIES] == ["failed", "ok", "regressed"]
    (cause,) = (tmp_path / "store/reports" / again.run).glob("cause-*.svg")
    assert "load_short_binunicode" in cause.read_text()
    assert "synthetic-1" in (tmp_path / "store" / write_comparison(context.store)).read_text()


def test_the_next_night_carries_on_the_findings_and_decisions(context):
    ledger = analyse(context, store_night(context.store, 400, {"new": 1}))
    (finding,) = ledger.findings
    assert (finding.id, finding.state) == (SUMMARIES[-1]["findings"][0]["id"], "acknowledged")
    assert (finding.culprits[0].head, list(ledger.excluded)) == ("1.6.0", ["20261102T020000-000f12d57"])


@pytest.mark.parametrize("was_sent", [True, False])
@pytest.mark.parametrize("is_cleared", [True, False])
def test_the_next_night_announces_only_what_was_never_sent(context, configure, mailbox, tmp_path, was_sent, is_cleared):
    configure(f'store = "store"\n{mailbox.settings}when = "news"')
    context, last = Context.open(), context.store.run(SUMMARIES[-1]["run"])
    if not was_sent:
        shutil.rmtree(tmp_path / "store/runs" / last.id / "sent")
    if is_cleared:
        analyse(context, last)
    for day in (400, 401):
        summary = write_report(context, store_night(context.store, day, {"new": 1}))
        notify(context, summary)
    assert [(each.id, each.state) for each in summary.findings] == [
        (SUMMARIES[-1]["findings"][0]["id"], "acknowledged")
    ]
    assert len(mailbox.messages) == (0 if was_sent else 1)
    assert current_ledger(context.store, from_the_start=True) == current_ledger(context.store)


def test_the_file_that_it_imported_adds_nothing_now(context, cli, tmp_path):
    rows = "2026-11-01 02:00,aaaaaaa,12.5", "2026-11-02 02:00,bbbbbbb,12.75", "2026-11-03 02:00,ccccccc,12.25"
    (tmp_path / "parser.csv").write_text("\n".join(["time,commit,parse (ms)", *rows]))
    assert "Nothing to import; the history had 3 points already" in cli("import", "parser.csv").stdout
