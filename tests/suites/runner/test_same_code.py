"""Nights and comparisons with footprints. The benchmarks report their cost, so they have no noise."""

import json
from pathlib import Path

import pytest

import nightbench
from nightbench.experiments.guards import checks_in_rotation
from nightbench.experiments.shares import Share
from nightbench.model.errors import NightbenchError
from nightbench.model.rounds import StoredRounds
from nightbench.night.begin import begin, plan_run
from nightbench.night.confirm import confirm, screen
from nightbench.night.measure import measure_suite
from nightbench.settings.context import Context
from nightbench.store import keys
from nightbench.store.store import stored_experiments
from tests.experiments.scripted import message, titles

NAMES = "abcdef"


def code(version=100, **bodies):
    functions = dict.fromkeys([*NAMES, "unused"], "100") | bodies
    return "\n".join(
        [f'__version__ = "{version}"', *(f"def {name}(): return {each}" for name, each in functions.items())]
    )


@pytest.fixture
def started(library, monkeypatch):
    """After its first night. Nothing is checked in rotation unless a test asks for it."""
    monkeypatch.setattr("nightbench.report.night_pages.suite_plots", lambda _: ())
    monkeypatch.setattr("nightbench.suites.runner.suite.RunnerSuite.profile", lambda *_: iter(()))
    monkeypatch.setattr("nightbench.experiments.screening.checks_in_rotation", lambda _: iter(()))
    lines = [f"def track_{name}(): return mylib.{name}()\ntrack_{name}.unit = 'seconds'" for name in NAMES]
    library.add({"benchmarks/__init__.py": "", "benchmarks/of.py": "\n".join(["import mylib", *lines])})
    library.declare("asv", subject='repo = "mylib"')

    def start(**bodies):
        library.commit("Start", code(**bodies))
        nightbench.run_suites("lib")
        return library

    return start


@pytest.fixture
def in_rotation(started, monkeypatch):
    monkeypatch.setattr("nightbench.experiments.screening.checks_in_rotation", checks_in_rotation)
    monkeypatch.setattr("nightbench.experiments.screening.SHARE_FOR_CHECKS", 0)


def logs():
    """For each pair of subjects that has had rounds, the letters of their benchmarks."""
    store, found = Context.open().store, {}
    for entry in store.objects.entries(keys.ROUNDS):
        asked = {case[0][-1] for each in store.get(entry.key, StoredRounds).rounds for case, *_ in each.values}
        found.setdefault(entry.key.rpartition("/")[0], set()).update(asked)
    return sorted("".join(sorted(each)) for each in found.values() if each)


def test_a_benchmark_is_tested_once_for_each_change_that_reaches_it_and_creep_is_caught(started):
    library = started()
    library.commit("Edit what nothing runs", code(version=2, unused="1") + "  # and comment")
    summary = nightbench.run_suites("lib")
    assert (summary.headline, summary.suites["lib"].coverage.same_code, logs()) == ("Nothing got slower.", 6, [])
    assert "6 run no changed code" in message(summary)
    assert "which reaches no benchmark" in message(summary)

    library.commit("Two percent", code(a="102"))
    summary = nightbench.run_suites("lib")
    assert (summary.suites["lib"].coverage.cleared, logs()) == (1, ["a"])
    assert "which reaches 1 of 6 benchmarks (of.track_a)" in message(summary)
    assert (
        "of.track_a"
        in Path(f".nightbench/store/reports/{summary.run}/suite-lib.html").read_text().split('id="reach"')[1]
    )

    library.commit("Edit another", code(a="102", b="50 + 50"))
    suite = nightbench.run_suites("lib").suites["lib"]
    assert (suite.coverage.cleared, suite.reach.benchmarks, logs()) == (2, ("of.track_b",), ["a", "b"])

    library.commit("Two percent more", code(a="104", b="50 + 50"))
    (finding,) = nightbench.run_suites("lib").findings
    assert (finding.worst.series.benchmark, finding.worst.baseline, finding.worst.level) == ("of.track_a", 100, 104)


def test_a_bisection_measures_only_the_commits_that_reach_the_benchmark(started):
    library = started()
    for number in range(8):
        library.commit(f"Commit {number}", code(a="200" if number >= 2 else "100", unused=str(number)))
    (finding,) = nightbench.run_suites("lib").findings
    assert titles(finding) == ["Commit 2"]
    # The screening, the first half, and the commit itself. The step before that commit had none.
    assert logs() == ["a"] * 3


def test_a_sweep_narrows_without_rounds_for_the_commits_that_do_not_reach_the_benchmark(started, cli):
    library = started()
    commits = [library.commit(f"Commit {n}", code(a="200" if n == 4 else "100", unused=str(n))) for n in range(5)]
    swept = cli("sweep", "lib", "--commits", f"{commits[0]}~1..main", "--steps", "2", "--only", "*_a")
    assert commits[4][:7] in swept.stdout, swept.stderr
    assert (swept.stderr.count("Narrowing a step"), swept.stderr.count("in paired rounds")) == (2, 2)


def test_a_series_whose_point_has_jumped_is_measured_and_its_footprint_is_blamed(started):
    library = started(a="int(__version__)")
    library.commit("Innocent", code(a="int(__version__)", unused="1"))
    library.commit("Release", code(version=200, a="int(__version__)"))
    summary = nightbench.run_suites("lib")
    assert (titles(summary.findings[0]), summary.suites["lib"].coverage.same_code) == (["Release"], 5)
    assert "Its footprint missed this change" in message(summary)


def test_a_cleared_series_that_jumps_later_is_measured_again(started):
    library = started(a="int(__version__)")
    library.commit("Harmless", code(a="0 + int(__version__)"))
    assert nightbench.run_suites("lib").suites["lib"].coverage.cleared == 1
    library.commit("Release", code(version=200, a="0 + int(__version__)"))
    assert titles(nightbench.run_suites("lib").findings[0]) == ["Release"]


def test_a_jump_that_fresh_rounds_do_not_show_costs_a_cleared_series_only_three(started, monkeypatch):
    factor = "int(__import__('os').environ.get('MACHINE', 1))"
    library = started(a=f"100 * {factor}")
    library.commit("Harmless", code(a=f"{factor} * 100"))
    nightbench.run_suites("lib")
    library.commit("Edit what nothing runs", code(a=f"{factor} * 100", unused="1"))
    monkeypatch.setenv("MACHINE", "2")
    (experiment,) = stored_experiments(Context.open().store, nightbench.run_suites("lib").run)
    assert [(each.outcome, len(each.kept.pairs)) for each in experiment.screened if each.comparison] == [("cleared", 6)]

    store = Context.open().store
    logged = [store.get(each.key, StoredRounds).rounds for each in store.objects.entries(keys.ROUNDS)]
    assert sorted(map(len, logged)) == [3, 6]


def test_the_same_code_is_checked_in_rotation_but_not_for_docs(started, in_rotation):
    library = started()
    library.add({"docs/index.md": "Words"})
    library.commit("Docs", code())
    assert (nightbench.run_suites("lib").suites["lib"].coverage.same_code, logs()) == (6, [])
    for number in (1, 2):
        library.commit("Edit what nothing runs", code(unused=str(number)))
        assert nightbench.run_suites("lib").suites["lib"].coverage.same_code == 6
    assert logs() == ["abcd", "abef"]


def test_a_check_finds_what_the_history_takes_for_the_machine_and_then_all_are_checked(started, in_rotation):
    bodies = dict.fromkeys(NAMES, "int(__version__)")
    started(**bodies).commit("Release", code(version=150, **bodies))
    (finding,) = nightbench.run_suites("lib").findings
    assert (titles(finding), len(finding.shifts)) == (["Release"], 6)


def test_stored_footprints_hold_until_a_benchmark_is_edited(library, caplog):
    def night(called):
        library.add({"benchmarks/choice.py": f"from mylib import {called} as chosen"} if called else {})
        caplog.clear()
        with caplog.at_level("INFO", "nightbench"):
            coverage = nightbench.run_suites("lib").suites["lib"].coverage
        return coverage.same_code, caplog.text.count("Tracing 1 benchmark")

    library.add({"benchmarks/__init__.py": "", ".gitignore": "benchmarks"})
    library.add({"benchmarks/of.py": "from . import choice\ndef track_it(): return choice.chosen()"})
    library.declare("asv")
    library.commit("Start", code())
    night("a")
    library.commit("Edit b", code(b="0 + 100"))
    assert [night(None), night(None), night("b")] == [(1, 2), (1, 0), (0, 2)]


def test_without_footprints_everything_is_measured(started):
    library = started()
    library.declare("asv", "footprints = false", subject='repo = "mylib"')
    library.commit("Edit what nothing runs", code(unused="1"))
    assert (nightbench.run_suites("lib").suites["lib"].coverage.cleared, logs()) == (6, [NAMES])


def test_compare_gives_each_verdict_s_basis(started, cli):
    started().commit("Slow one", code(a="200"))
    found = json.loads(cli("compare", "lib", "--base-ref", "HEAD~1", "--no-cause", "--json").stdout)["comparisons"]
    assert [(each["verdict"], each["basis"], each["rounds"]) for each in found] == [
        ("worse", "rounds", 6),
        *[("same", "same code", 1)] * 5,
    ]
    said = cli("compare", "lib", "--base-ref", "HEAD~1", "--only", "*_b", "--strict")
    assert (said.returncode, "runs no changed code" in said.stdout) == (0, True)


def test_shares_screen_half_each_and_only_confirm_writes_the_findings(started):
    started().commit("Slow two", code(a="200", b="200", c="0 + 100"))
    context = Context.open()
    measure_suite(context, run := begin(context, plan_run(context, "smoke", ["lib"])), "lib")

    Path("nightbench.toml").write_text('testbed = "other"\n' + (settings := Path("nightbench.toml").read_text()))
    with pytest.raises(NightbenchError, match="it is the testbed other"):
        screen(Context.open(), run, ["lib"], Share(1, 2))
    assert logs() == []

    Path("nightbench.toml").write_text(settings)
    for number in (0, 1):
        screen(context, run, ["lib"], Share(number, 2))
    assert [(len(each.screened), each.warnings) for each in stored_experiments(context.store, run.id)] == [(3, ())] * 2
    assert not [*context.store.objects.entries(keys.findings(run.id))]
    ledger = confirm(context, run, ())
    (finding,) = ledger.findings
    assert (titles(finding), len(finding.shifts)) == (["Slow two"], 2)
    assert (ledger.coverage["lib"].same_code, ledger.coverage["lib"].cleared) == (3, 1)
