"""Experiments decide, whatever the history shows."""

import shutil
from pathlib import Path

import pytest

from nightbench.findings.replay import current_ledger
from nightbench.findings.triage import decide
from nightbench.night.analyse import analyse
from nightbench.night.begin import begin, plan_run
from nightbench.night.confirm import confirm
from nightbench.night.measure import measure_suite
from nightbench.operations.prune import plan_prune
from nightbench.report import wording
from tests.experiments.toy import BENCH, Toy


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setattr("nightbench.report.night_pages.suite_plots", lambda _: ())  # a third of each night's time
    return Toy(tmp_path, monkeypatch)


def confirmed(summary):
    (finding,) = summary.findings
    assert (summary.verdict, finding.state, finding.evidence) == ("regressed", "confirmed", "experiment")
    return finding


def titles(finding):
    return [commit.title for commit in finding.culprits[0].commits]


def test_six_percent_on_the_second_night_is_confirmed_with_its_commit_and_resolved_by_its_fix(toy):
    toy.night()
    for title, cost in {"Harmless": 1, "Copy each row": 1.06, "Also harmless": 1.06}.items():
        toy.commit(title, cost)
    summary = toy.night()
    finding = confirmed(summary)
    assert (finding.worst.ratio, titles(finding)) == (pytest.approx(1.06), ["Copy each row"])
    assert summary.suites["toy"].coverage.model_dump(exclude_defaults=True) == {
        "changed": 1,
        "cleared": 1,
        "precision": 0.03,
        "worst_precision": 0.03,
    }
    assert "1 has no slowdown above 3%" in Path(f".nightbench/store/reports/{summary.run}/message.txt").read_text()

    assert (confirmed(toy.night()).news, toy.calls) == (None, 1)
    toy.commit("Stop copying", 1)
    (fixed,) = toy.night(machine=1.3).findings
    assert (fixed.id, fixed.state, fixed.news) == (finding.id, "resolved", "resolved")


def test_a_slower_machine_is_told_once_and_is_never_a_regression(toy):
    summaries = [toy.night() for _ in range(5)]
    toy.commit("Harmless", 1)
    summaries += [toy.night(machine=1.4) for _ in range(5)]
    assert {each.verdict for each in summaries} == {"ok"}
    ((night, finding),) = ((number, each) for number, summary in enumerate(summaries) for each in summary.findings)
    assert (night, finding.kind, len(finding.shifts), finding.worst.ratio) == (7, "environment", 2, pytest.approx(1.4))
    assert summaries[night].headline == "No regression, but the environment has changed."


def test_twenty_percent_on_the_night_that_the_machine_got_faster_is_confirmed_and_stays_open(toy):
    toy.night()
    toy.commit("Copy each row", 1.2)
    finding = confirmed(toy.night(machine=1 / 1.2))
    assert (finding.worst.ratio, titles(finding)) == (pytest.approx(1.2), ["Copy each row"])
    assert confirmed(toy.night(machine=1 / 1.2)).worst.ratio == pytest.approx(1.2)

    context = toy.context()
    decide(context.store, "accept", finding.id, who="tester")
    toy.commit("Harmless", 1.2)
    assert toy.night().findings == ()
    # Each benchmark's reference is kept, and tonight's subject.
    assert len(list(Path(".nightbench/environments").glob("*/"))) == 3
    assert plan_prune(context, 0, 0).folders == {}


def test_creep_is_confirmed_long_before_thirteen_percent_and_blames_no_single_commit(toy):
    toy.night()
    for number, machine in enumerate([1.15, 0.87, 1.1, 0.9, 1.15, 0.85, 1, 1.1], 1):
        toy.commit(f"Step {number}", 1.015**number)
        if (summary := toy.night(machine)).verdict != "ok":
            break
    finding = confirmed(summary)
    assert (number, finding.worst.ratio) == (2, pytest.approx(1.015**2))
    assert (finding.culprits[0].gradual, titles(finding)) == (True, ["Step 1", "Step 2"])
    assert summary.headline.endswith("caused by 2 commits of slowpoke together, and no single one.")


def test_what_the_budget_left_undecided_goes_on_the_next_night(toy):
    toy.night()
    toy.commit("Copy each row", 1.5)
    toy.settings = '[analysis]\nbudget = "1ms"'
    for _ in range(2):
        summary = toy.night()
        assert ([each.state for each in summary.findings], summary.suites["toy"].coverage.undecided) == (
            ["suspected"],
            2,
        )
        assert wording.subject_line(summary).endswith(" ok: no regression so far, 2 series undecided")
    toy.settings = ""
    finding = confirmed(toy.night())
    assert (finding.id, finding.news, titles(finding)) == (summary.findings[0].id, "new", ["Copy each row"])


def test_a_quiet_change_is_cheap_a_crash_costs_one_round_and_a_failed_experiment_is_tried_again(toy):
    toy.night()
    toy.commit("Harmless", 1.0)
    context = toy.context()
    run = begin(context, plan_run(context, "smoke", ["toy"]))
    measure_suite(context, run, "toy")
    assert analyse(context, run).coverage["toy"].undecided == 2
    Path("crash").write_text("1000")
    assert confirm(context, run).coverage["toy"].undecided == 2
    Path("crash").write_text("1")
    Path("calls").write_text("")
    assert confirm(context, run).coverage["toy"].cleared == 2
    assert toy.calls <= 2 * (6 + 1)  # six rounds, and the one that crashed
    summary = toy.night()
    assert (summary.headline, summary.suites["toy"].coverage.cleared, toy.calls) == ("Nothing got slower.", 2, 1)


def test_a_reference_that_can_no_longer_be_built_gives_way_to_a_later_subject(toy):
    (toy.repository.folder / "slowpoke.py").write_text("COST = 1  # not committed, so kept as a snapshot")
    toy.night()
    toy.commit("Harmless", 1)
    second = toy.night()
    for folder in ("snapshots", "environments"):
        shutil.rmtree(Path(".nightbench", folder))
    toy.commit("Copy each row", 1.1)
    finding = confirmed(toy.night())
    assert (finding.worst.good_run, titles(finding)) == (second.run, ["Copy each row"])
    assert [toy.night().suites["toy"].coverage.undecided for _ in range(2)] == [1, 0]
    assert second.run in current_ledger(toy.context().store).references.values()


def test_an_edit_of_the_benchmarks_is_not_blamed_on_the_machine(toy):
    toy.night()
    Path("bench.py").write_text(BENCH.replace('"other": 1', '"other": 2'))
    (finding,) = toy.night().findings
    assert (finding.kind, finding.evidence, [each.package for each in finding.changes]) == (
        "regression",
        "repeated",
        ["benchmarks"],
    )
