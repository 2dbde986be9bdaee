import subprocess
import sys

import pytest

import nightbench
from nightbench import charts
from nightbench.measuring import earlier_samples
from nightbench.model.errors import StoreError
from nightbench.suites.contract import Artifact, Selection
from nightbench.suites.kfp import distributions
from tests.suites.kfp.front import RUNS_PAGE

ONE_LIST = {"selection": Selection(globs=("list-runs",))}


@pytest.fixture
def night(configure, front, takes, monkeypatch):
    """Runs a night whose calls take so many seconds, and gives the earlier nights that its ECDF was to show."""
    shown = []
    monkeypatch.setattr(distributions, "ecdf", lambda axes, tonight, earlier: shown.append(earlier))
    monkeypatch.setattr("nightbench.report.night_pages.suite_plots", lambda _: ())

    def run(seconds, settings="", preset="smoke"):
        configure(f'[suites.kfp]\nendpoint = "{front.endpoint}"\nreads = 2\n{settings}')
        front.rules.clear()
        front.on(RUNS_PAGE, takes(seconds))
        assert nightbench.run_suites(["kfp"], preset=preset, only=["list-runs"]).suites["kfp"].status == "ok"
        return shown.pop()

    return run


def test_tonight_is_drawn_against_the_last_nights_of_its_own_series(night, monkeypatch):
    monkeypatch.setattr(earlier_samples, "NIGHTS", 2)
    assert night(4) == []
    assert night(3) == [(4, 4)]
    assert night(1, preset="nightly") == []
    assert night(1, 'spacing = "1ms"') == []
    assert night(2) == [(4, 4), (3, 3)]
    assert night(1) == [(3, 3), (2, 2)]


def test_a_night_that_cannot_be_read_is_left_out(night, context, monkeypatch):
    def refuse(*_):
        raise StoreError("The store is down")

    night(1)
    monkeypatch.setattr(type(context.store), "intact_result", refuse)
    assert night(1) == []


@pytest.mark.parametrize(("before", "scale"), [(0.002, "linear"), (0.2, "log"), (0, "linear")])
def test_the_ecdf_has_a_line_for_each_night_in_milliseconds(before, scale):
    with charts.figure() as figure:
        axes = figure.subplots()
        distributions.ecdf(axes, [0.003, 0.001], [[before], [0.004]])
    assert {line.get_label(): list(line.get_xdata()[1:]) for line in axes.lines} == {
        "the nights before": [1000 * before],
        "the last night": [4],
        "tonight": [1, 3],
    }
    assert axes.get_xscale() == scale


@pytest.fixture
def no_seaborn(monkeypatch):
    """Importing it fails."""
    monkeypatch.setitem(sys.modules, "seaborn", None)


def test_the_rounds_of_a_comparison_do_not_import_seaborn(configure):
    configure("[suites.kfp]\nreads = 2\nconcurrency = [2]\n[suites.kfp.variants.other]")
    code = """
import sys, nightbench
found = nightbench.compare("kfp", other="kfp.other", only=["get-run", "concurrent/*"], budget=1)
sys.exit(not found.comparisons or "seaborn" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_without_seaborn_a_night_lacks_only_its_distributions(measure, no_seaborn):
    outcome = measure(plots=True, job=ONE_LIST)
    assert (outcome.error, outcome.counts) == ("", {"list-runs": 4})
    assert "need seaborn: install nightbench[kfp]" in outcome.said
    assert [each.file for each in outcome.of(Artifact)] == ["calls.csv", "latency-by-call.png"]
