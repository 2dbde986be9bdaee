"""format-2-sweep/ holds a sweep of four commits, a night, and a night whose screening ran out of budget.

That left `late`, which is 15% slower, undecided after 21 rounds, and cleared `noisy` of slowdowns above 100%.
Never change it: when a test here fails, the code has broken its users' stores.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import nightbench
from nightbench.experiments.sweep.records import SweepRecords
from nightbench.findings.replay import current_ledger
from nightbench.model.finding import Ledger
from nightbench.model.sweep import SweepRequest
from nightbench.night.report import write_report
from nightbench.settings.context import Context
from tests.store.swept_tool import SETTINGS, swept_tool

FIXTURE = Path(__file__).with_name("format-2-sweep")
LATEST = json.loads((FIXTURE / "reports/latest.json").read_text())


@pytest.fixture
def context(tmp_path, configure, monkeypatch):
    shutil.copytree(FIXTURE, tmp_path / "store")
    swept_tool(tmp_path, monkeypatch)
    configure(f'store = "store"\n{SETTINGS}')
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    Path("calls").touch()
    return Context.open()


def test_it_replays_and_its_loose_clearing_counts_as_undecided(context):
    assert current_ledger(context.store, from_the_start=True) == context.store.get(
        f"runs/{LATEST['run']}/findings.json", Ledger
    )
    summary = write_report(context, context.store.run(LATEST["run"]))
    coverage = summary.suites["tool"].coverage
    assert (LATEST["suites"]["tool"]["coverage"]["cleared"], coverage.cleared, coverage.undecided) == (2, 1, 2)
    assert "above 100%" not in Path(f"store/reports/{summary.run}/suite-tool.html").read_text()


def test_the_same_sweep_measures_no_revision_again_and_finds_its_step(context, cli):
    """A sweep's records are filed under the suite's settings, with their paths. Those were others then."""
    section, request = context.settings.suites["tool"], SweepRequest(suite="tool")
    then = {"tool": section.model_copy(update={"repo": "/tmp/fix/tool", "cwd": Path("/tmp/fix")})}
    old = SweepRecords(replace(context, settings=context.settings.model_copy(update={"suites": then})), request)
    Path("store", old.rounds_folder).parent.rename(Path("store", SweepRecords(context, request).rounds_folder).parent)
    sweep = json.loads(cli("sweep", "tool", "--commits", "..main~1", "--json").stdout)
    assert ([each["after"]["commit"]["title"] for each in sweep["steps"]], sweep["measured"]) == (["Change 3"], 0)
    assert Path("calls").read_text().count(".") == 2 * 3  # its step had three rounds, and now takes six


def test_the_next_night_takes_up_its_rounds_and_sees_no_change_in_env(context):
    summary = nightbench.run_suites("tool")
    (finding,) = summary.listed("new")
    assert (finding.worst.series.benchmark, finding.culprits[0].commits[0].title) == ("late", "Change 5")
    assert (summary.suites["tool"].changes, [each.package for each in finding.changes]) == ((), ["tool.git"])
    logs = [json.loads(path.read_text())["rounds"] for path in Path("store/rounds").rglob("*.json")]
    assert sum(each["builds"]["id"] == "unrecorded" for rounds in logs for each in rounds) == 21
