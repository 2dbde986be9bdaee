"""An experiment says no more than its rounds show."""

import json
import re
from pathlib import Path

import pytest

import nightbench
from nightbench.experiments.rounds import Side
from nightbench.model.experiment import Commit, Culprit
from nightbench.suites.contract import Answer
from tests.experiments.scripted import message, titles
from tests.programs import require


def in_turn(*values):
    """A shell expression for a value that goes round these, run by run of one checkout."""
    return (
        f"$(echo >> turns; echo {' '.join(map(str, values))} | cut -d' ' -f$(($(wc -l < turns) % {len(values)} + 1)))"
    )


def test_what_is_too_noisy_uses_the_whole_budget_and_is_never_cleared(scripted):
    scripted.declare(general='[analysis]\nbudget = "6s"')
    scripted.commit("The start", {"quiet": 1, "noisy": in_turn(1, 5, 2, 9, 3)})
    scripted.night()
    scripted.commit("Harmless", {"quiet": 1, "noisy": in_turn(1, 9, 5, 3, 2, 1, 4)})
    summary = scripted.night()
    coverage = summary.suites["tool"].coverage
    assert (coverage.cleared, coverage.undecided, coverage.too_noisy) == (1, 1, 1)
    assert summary.headline.startswith(("No regression found so far, with 1 series undecided", "No new regression"))
    assert "1 is too noisy to tell. Use a quieter machine" in message(summary)
    scripted.night()
    assert len(scripted.calls) > 2


def test_a_change_below_the_resolution_is_not_said_to_be_below_the_minimum_effect(scripted, cli):
    def report(memory):
        header = "benchmark,metric,value,unit,resolution"
        return f"echo {header}; echo work,memory,{memory},B,2000000; echo work,time,1,s,0"

    settings = Path("nightbench.toml")
    settings.write_text(settings.read_text().replace("echo benchmark,value,unit; ", ""))
    scripted.commit("The start", report(1_000_000))
    scripted.night()
    scripted.commit("Half as much again", report(1_500_000))
    summary = scripted.night()
    assert "2 have no slowdown above 3%, or above the metric's resolution" in message(summary)
    page = Path(f".nightbench/store/reports/{summary.run}/suite-tool.html").read_text()
    assert re.findall(r">no slowdown above ([^<]+)<", page) in (["2 MB", "3%"], ["3%", "2 MB"])
    found = json.loads(cli("compare", "tool", "--base-ref", "HEAD~", "--json").stdout)["comparisons"]
    assert {each["metric"]: each["bound"] for each in found} == {"memory": 2, "time": 0.03}


def test_nothing_is_called_dismissed_on_a_night_that_did_not_measure_it(scripted, monkeypatch):
    scripted.commit("The start", {"work": "${MACHINE:-1}"})
    scripted.night()
    scripted.commit("Harmless", {"work": "${MACHINE:-1}"})
    monkeypatch.setenv("MACHINE", "1.5")
    assert scripted.night().dismissed == 1
    monkeypatch.setenv("MACHINE", "2.5")
    assert (scripted.night().dismissed, len(scripted.calls)) == (0, 1)


def test_a_benchmark_on_one_side_only_is_named_and_fails_strict(scripted, cli):
    scripted.commit("The start", {"parse": 1, "other": 1})
    scripted.night()
    scripted.commit("Rename", {"parse_file": 3, "other": 1})
    found = json.loads(cli("compare", "tool", "--base-ref", "HEAD~1", "--json").stdout)
    assert [(each["benchmark"], each["side"]) for each in found["one_sided"]] == [
        ("parse", "base"),
        ("parse_file", "head"),
    ]
    ran = cli("compare", "tool", "--base-ref", "HEAD~1", "--strict")
    assert (ran.returncode, "it ran on the head only: parse_file." in ran.stdout) == (1, True)
    assert "1 the same, 2 on one side only" in cli("compare", "tool", "--base-ref", "HEAD~1", "--markdown").stdout
    assert scripted.night().headline == "No regression found, but 1 series is no longer measured."


def test_a_small_command_s_leak_is_worse_and_stays_in_its_series(scripted, configure):
    require("cc")
    configure(
        '[analysis]\nminimum_effect = 0.9\n[suites.tool]\nrepo = "tool"\nbuild = "cc -o a a.c"\ncommand = ["./a"]'
    )
    summaries = []
    for size in (1, 8_000_000):
        source = f"volatile char b[{size}]; int main(void) {{ for (int i = 0; i < {size}; i += 4096) b[i] = 1; }}"
        (scripted.folder / "a.c").write_text(source)
        scripted.commit("Change", "")
        summaries.append(scripted.night())
    assert "peak memory" in [shift.series.metric.name for each in summaries[1].listed("new") for shift in each.shifts]
    assert {each.series for each in summaries[0].suites["tool"].readings} == {
        each.series for each in summaries[1].suites["tool"].readings
    }


def test_a_range_names_all_its_authors():
    commits = tuple(Commit(id=f"{n}" * 40, title="Change", author=name) for n, name in enumerate("ABAC"))
    assert str(Culprit(package="tool", base="1", head="2", commits=commits)).endswith(
        "one of 4 commits from 0000000000 to 3333333333, by A, B, C"
    )


@pytest.mark.parametrize("failures", [2, 3])
def test_a_command_that_fails_by_chance_blames_no_commit(scripted, tmp_path, failures):
    flaky = f"[ $(git log -1 --format=%s) = README -a $(grep -c $(git rev-parse HEAD) {scripted.log}) -le {failures} ]"
    script = f"{flaky} && exit 7\necho work,1,s"
    scripted.commit("Start", script)
    scripted.night()
    for title in ("One", "Two", "README"):
        scripted.commit(title, script)
    suite = scripted.night().suites["tool"]
    assert (suite.status, suite.culprits) == ("failed", ())


def test_the_bad_end_is_tried_again_before_it_is_blamed(scripted, cli):
    """It fails in all of compare's first rounds, and never again."""
    flaky = f"[ $(git log -1 --format=%s) = README -a $(grep -c $(git rev-parse HEAD) {scripted.log}) -le 3 ]"
    for title in ("Start", "One", "Two", "README"):
        scripted.commit(title, f"{flaky} && exit 7\necho work,1,s")
    found = json.loads(cli("compare", "tool", "--base-ref", "HEAD~3", "--json").stdout)
    assert (list(found["failures"]), found["culprits"]) == (["work"], [])


HANGS = 'test -e "$HANG" && sleep 600\necho work,1,s'


def test_a_reference_that_hangs_is_timed_out_named_and_replaced(scripted, tmp_path, monkeypatch):
    monkeypatch.setenv("HANG", str(tmp_path / "hang"))
    scripted.declare('timeout = "4s"')
    scripted.commit("The start", HANGS)
    first = scripted.night()
    Path("hang").touch()
    scripted.commit("Hang no more", {"work": 1})
    summary = scripted.night()
    assert f"The reference from run {first.run} did not run: Timed out after 4 s" in message(summary)
    assert (summary.suites["tool"].coverage.undecided, summary.has_news) == (1, True)
    assert [scripted.night().suites["tool"].coverage.history for _ in range(2)] == [0, 1]
    assert (scripted.night().suites["tool"].warnings, len(scripted.calls)) == ((), 1)


def test_a_hang_that_outlasts_the_budget_is_named_too(scripted, tmp_path, monkeypatch):
    monkeypatch.setenv("HANG", str(tmp_path / "hang"))
    scripted.declare(general='[analysis]\nbudget = "6s"')
    scripted.commit("The start", HANGS)
    scripted.night()
    Path("hang").touch()
    scripted.commit("Hang no more", {"work": 1})
    assert "The budget ended after the base had run for" in message(scripted.night())


def test_a_sweep_skips_the_side_that_timed_out(scripted, cli):
    scripted.declare('timeout = "4s"')
    hangs_later = "echo >> runs; test $(wc -l < runs) -gt 3 && sleep 600\necho work,1,s"
    early, _ = scripted.commit("Early", hangs_later), scripted.commit("Late", {"work": 2})
    sweep = json.loads(cli("sweep", "tool", "--commits", "main", "--json").stdout)
    assert sweep["skipped"] == {early: "Timed out after 4 s"}


def test_answers_that_differ_between_the_sides_fail_the_night(scripted, monkeypatch):
    def turns(side, selection, in_turns, real=Side.turns):
        yield from real(side, selection, in_turns)
        side.answers["input"] = Answer("input", "totals", {"cpu": side.environment.checkout.parent.name[:4]})

    monkeypatch.setattr(Side, "turns", turns)
    for cost in ("1", "1.0"):
        scripted.commit("Change", {"work": cost})
        summary = scripted.night()
    assert (summary.verdict, summary.suites["tool"].coverage.cleared) == ("failed", 0)
    assert summary.suites["tool"].reason.startswith("The two sides give different totals")


def test_where_the_night_s_own_point_differs_from_the_experiment_the_page_says_which_is_which(scripted):
    scripted.commit("The start", {"work": 3})
    scripted.night()
    scripted.commit("Slower", {"work": f"$(test $(wc -l < {scripted.log}) = 1 && echo 8 || echo 3.6)"})
    summary = scripted.night()
    said = "These two were measured side by side. The graph shows each night's own point, which went from 3 s to 8 s."
    page = Path(f".nightbench/store/reports/{summary.run}/index.html").read_text().replace("&#39;", "'")
    assert (summary.findings[0].worst.level, said in page, said in message(summary)) == (pytest.approx(3.6), True, True)


def test_compare_says_where_it_has_no_useful_interval(scripted, cli):
    scripted.commit("The start", {"work": in_turn(1, 90, 3)})
    scripted.commit("Harmless", {"work": in_turn(70, 1, 9, 400)})
    scripted.declare('brief_command = "sleep 0.4; (echo benchmark,value,unit; sh report.sh) > {result}"')
    ran = cli("compare", "tool", "--base-ref", "HEAD~1", "--budget", "6s")
    assert re.search(r"too wide to say +\d+ +can't tell yet", ran.stdout), ran.stdout


def test_two_commits_in_one_package_each_get_their_own_benchmark(scripted):
    scripted.commit("The start", {"a": 1, "b": 1})
    for title, costs in {"One": (1, 1), "Slow a": (3, 1), "Two": (3, 1), "Slow b": (3, 2), "Three": (3, 2)}.items():
        scripted.commit(title, dict(zip("ab", costs, strict=True)))
    found = nightbench.compare("tool", base_ref="HEAD~5")
    assert [(each.cases[0][0], titles(found.but(culprits=(each,)))) for each in found.culprits] == [
        ("a", ["Slow a"]),
        ("b", ["Slow b"]),
    ]


def test_a_commit_that_hangs_is_the_cause_of_its_failure(scripted):
    scripted.declare('timeout = "3s"')
    scripted.commit("The start", {"work": 1})
    scripted.night()
    scripted.commit("Harmless", {"work": 1})
    scripted.commit("Wait for ever", "sleep 600")
    assert titles(scripted.night().suites["tool"]) == ["Wait for ever"]


def test_a_reference_that_fails_for_a_night_excuses_nothing(scripted, tmp_path):
    scripted.declare(f'build = "test ! -e {tmp_path}/offline -o -e new"')
    scripted.commit("The start", {"work": 100})
    scripted.night()
    (scripted.folder / "new").touch()
    scripted.commit("Slower", {"work": 108})
    Path("offline").touch()
    summary = scripted.night()
    assert "could not be built again, so what its old build showed is not confirmed (work +8.0%)" in message(summary)
    assert (summary.suites["tool"].coverage.undecided, "correct `build`" in message(summary)) == (1, False)
    assert len(list(Path(".nightbench/builds").glob("*/checkout/report.sh"))) == 2
    Path("offline").unlink()
    assert titles(scripted.night().findings[0]) == ["Slower"]


def test_a_slow_commit_that_was_reverted_and_cleared_is_not_blamed(scripted):
    for commits in ({"Start": 1}, {"1": 1, "2": 1, "Experiment": 2, "4": 2, "Revert": 1}, {"6": 1, "Culprit": 2}):
        for title, cost in commits.items():
            scripted.commit(title, {"work": cost})
        summary = scripted.night()
    assert titles(summary.findings[0]) == ["Culprit"]


@pytest.mark.parametrize("sizes", [([1], [1, 2]), ([1, 2], [1])], ids=["gained", "lost"])
def test_a_benchmark_that_gains_or_loses_a_parameter_is_still_compared(scripted, configure, sizes):
    configure('[suites.tool]\nrepo = "tool"\ncommand = "cp report.sh {result}"')
    for its_sizes, score in zip(sizes, (100, 108), strict=True):
        figures = {"score": score, "scoreUnit": "ms/op", "rawData": [[score]]}
        results = [
            {
                "jmhVersion": "1.37",
                "benchmark": "x.load",
                "mode": "avgt",
                "params": {"size": str(each)},
                "primaryMetric": figures,
            }
            for each in its_sizes
        ]
        scripted.commit("Change", json.dumps(results))
        summary = scripted.night()
    assert [each.worst.ratio for each in summary.findings] == [pytest.approx(1.08)]
    found = nightbench.compare("tool", base_ref="HEAD~1", find_cause=False)
    assert (len(found.worse), len(found.one_sided)) == (1, 1)
