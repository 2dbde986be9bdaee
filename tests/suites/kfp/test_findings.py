"""Whole nights, against a server whose lists get slower."""

from pathlib import Path

import pytest

import nightbench
from nightbench.report import wording
from tests.suites.kfp.front import LIST_RUNS, RUNS_PAGE, page


@pytest.fixture
def night(configure, front, monkeypatch):
    monkeypatch.setattr("nightbench.suites.kfp.plots.plots", lambda *_: ())
    monkeypatch.setattr("nightbench.report.night_pages.suite_plots", lambda _: ())

    def run(pattern, action, settings=""):
        configure(f'[suites.kfp]\nendpoint = "{front.endpoint}"\nread_only = true\nreads = 2\n{settings}')
        front.rules.clear()
        front.on(pattern, action)
        return nightbench.run_suites(["kfp"])

    return run


def message(summary):
    return " ".join(Path(f".nightbench/store/reports/{summary.run}/message.txt").read_text().split())


@pytest.mark.parametrize(
    ("more_runs", "cause"),
    [
        (1800, "Its data changed in size: runs grew from 200 to 2,000 (10×). No version changed."),
        (4, "Not known. No version changed, so look at the machine or the target."),
    ],
)
def test_a_list_that_slows_names_its_table_if_that_grew(night, backend, takes, more_runs, cause):
    night(RUNS_PAGE, takes(0.01))
    backend.run_tables.grow(runs=more_runs, experiments=12)
    summary = night(RUNS_PAGE, takes(0.1))
    (finding,) = summary.findings
    assert (wording.title(finding), wording.cause(finding)) == ("kfp list-runs latency 10×", cause)
    assert cause.removeprefix("Not known. ") in message(summary)


def test_lists_that_time_out_are_one_finding_announced_once_until_they_answer(night, takes):
    answers, fails = takes(1 / 64), takes(30, page(504, "upstream request timeout"))
    night(LIST_RUNS, answers)
    summary = night(LIST_RUNS, fails)
    (finding,) = summary.findings
    assert (summary.verdict, summary.suites["kfp"].status, finding.news) == ("regressed", "ok", "new")
    assert len(finding.shifts) == 6
    assert "kfp list-runs times out, after 30 s" in summary.headline
    assert "every call failed, after 30 s" in message(summary)
    measured = {each.benchmark for each in summary.suites["kfp"].readings if each.metric == "latency"}
    assert measured == {
        "get-run",
        "list-experiments",
        "list-recurring-runs",
        "list-pipelines",
        "list-pipelines/newest-10",
    }

    again = night(LIST_RUNS, fails)
    assert (again.verdict, again.has_news) == ("regressed", False)
    mended = night(LIST_RUNS, answers)
    assert (mended.verdict, [(each.id, each.news) for each in mended.findings]) == ("ok", [(finding.id, "resolved")])


def test_a_timeout_needs_no_history_and_a_limit_on_the_latency_does_not_excuse_it(night, takes):
    summary = night(RUNS_PAGE, takes(3, page(504, "timeout")), '[[suites.kfp.rules]]\nmatch = "*"\nlimit = "5 s"')
    assert [wording.title(each) for each in summary.listed("new")] == ["kfp list-runs times out, after 3 s"]
