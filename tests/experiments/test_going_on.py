"""What a kill, an error or the budget ends is taken up by the next night. And nights do not grow dearer."""

import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import nightbench
from nightbench.experiments.pairs import BenchPair
from nightbench.harness.deadline import Deadline
from tests.experiments.scripted import message, titles

KILL = 'test $(wc -l < {log}) = "$KILL_AT" && kill -9 $(cat {log}.pid)'


def killed_night(scripted, at):
    """A night that gets a kill -9 during that run of the command. Returns the commits that had run."""
    scripted.log.write_text("")
    command, env = [sys.executable, "-m", "nightbench", "run", "tool"], os.environ | {"KILL_AT": str(at)}
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as night:
        Path(f"{scripted.log}.pid").write_text(str(night.pid))
    assert night.returncode == -signal.SIGKILL
    return scripted.calls


@pytest.fixture
def history(scripted):
    """After one night: eight commits. The third slows `a` and the seventh `b`. No profile can show their unit."""
    scripted.declare('build = "true"')

    def commit(number):
        costs = {"a": 3 if number >= 3 else 1, "b": 2 if number >= 7 else 1}
        lines = [KILL.format(log=scripted.log), *(f"echo {name},{cost},steps" for name, cost in costs.items())]
        return scripted.commit(f"Change {number}", "\n".join(lines), author=f"Author {number}")

    commit(0)
    scripted.night()
    for number in range(1, 9):
        commit(number)
    return commit


def causes(summary):
    return {each.worst.series.benchmark: titles(each) for each in summary.findings}


WHOLE = 1 + 2 * 6 + 2 * 6 * 5
"""The night's own run, the screening, and the five steps of the search whose two sides differ in any file."""


def test_a_night_that_is_left_alone(scripted, history):
    assert causes(scripted.night()) == {"a": ["Change 3"], "b": ["Change 7"]}
    assert len(scripted.calls) == WHOLE


@pytest.mark.parametrize("at", [9, 31], ids=["in the screening", "in the search"])
def test_after_a_kill_the_next_night_repeats_at_most_one_round(scripted, history, mailbox, at):
    scripted.declare('build = "true"', mailbox.settings)
    before = killed_night(scripted, at)
    summary = scripted.night()
    assert causes(summary) == {"a": ["Change 3"], "b": ["Change 7"]}
    assert len(before) + len(scripted.calls) <= WHOLE + 1 + 2
    scripted.night()
    told = [each.get_body(["plain"]).get_content() for each in mailbox.messages]
    assert [("NEW REGRESSIONS" in each or "CAUSES FOUND" in each) for each in told] == [True, False]
    assert ("“Change 3”" in told[0], "“Change 7”" in told[0]) == (True, True)


def test_a_search_that_was_killed_goes_on_though_there_is_a_newer_commit(scripted, history):
    before = Counter(killed_night(scripted, 31))
    newest = history(9)
    assert causes(scripted.night()) == {"a": ["Change 3"], "b": ["Change 7"]}
    assert (before + Counter(scripted.calls)).total() <= WHOLE + 2 + 1 + 2 * scripted.calls.count(newest)


def test_an_error_in_a_screening_is_told_and_loses_no_round(scripted, history, monkeypatch):
    with monkeypatch.context() as patch:
        real = BenchPair.round
        patch.setattr(BenchPair, "round", lambda *given: real(*given) if len(scripted.calls) < 9 else 1 / 0)
        assert "The screening of tool broke off, and goes on next night: ZeroDivisionError" in message(scripted.night())
    assert causes(scripted.night()) == {"a": ["Change 3"], "b": ["Change 7"]}
    assert len(scripted.calls) <= WHOLE - 8


def test_a_search_that_the_budget_ends_is_finished_the_next_night_and_each_culprit_told_once(
    scripted, history, mailbox, monkeypatch
):
    scripted.declare('build = "true"', f'{mailbox.settings}when = "news"')
    with monkeypatch.context() as patch:
        remaining = Deadline.remaining.fget
        is_over = property(lambda self: 0 if len(scripted.calls) >= 30 and self.seconds < 3600 else remaining(self))
        patch.setattr(Deadline, "remaining", is_over)
        (first,) = scripted.night().findings
    assert (len(first.shifts), titles(first), "goes on next night" in first.remark) == (2, [], True)

    summary = scripted.night()
    assert causes(summary) == {"a": ["Change 3"], "b": ["Change 7"]}
    assert first.id in [each.id for each in summary.findings]
    assert summary.headline.startswith("No new regression, but tool a value 3× has its cause: tool.git commit")
    assert causes(scripted.night()) == causes(summary)
    assert (len(mailbox.messages), len(scripted.calls)) == (2, 1)
    assert len(nightbench.read_findings()) == 2


def test_thirty_nights_that_each_add_a_benchmark_cost_the_same_and_creep_is_still_caught(scripted, monkeypatch):
    for step in ("publishing.night.publish_night", "night.report.write_site"):
        monkeypatch.setattr(f"nightbench.{step}", lambda *_: None)
    monkeypatch.setattr("nightbench.night.order.notify", lambda *_: None)
    runs, found = [], None
    for night in range(1, 41):
        costs = {f"b{number}": 1 for number in range(1, night + 1)}
        scripted.commit(f"Night {night}", costs | ({"b12": 1.01 ** (night - 30)} if night > 30 else {}))
        if found := scripted.night().findings:
            break
        runs.append(len(scripted.calls))
    assert sum(runs[20:30]) <= sum(runs[5:15]), runs
    assert (found[0].worst.series.benchmark, found[0].worst.ratio < 1.07) == ("b12", True)


def test_a_search_gets_further_each_night_though_two_builds_outlast_the_budget(scripted):
    scripted.declare('build = "sleep 2"', '[analysis]\nbudget = "4s"')
    scripted.commit("The start", "echo a,1,steps")
    scripted.night()
    for number in range(1, 5):
        scripted.commit(f"Change {number}", f"echo a,{2 if number >= 3 else 1},steps")
    assert any(causes(scripted.night()) == {"a": ["Change 3"]} for _ in range(8))


def test_where_references_take_turns_a_slower_machine_is_still_no_regression(scripted, monkeypatch):
    kinds = set()
    for night in range(1, 13):
        monkeypatch.setenv("MACHINE", "1.4" if night > 8 else "1")
        scripted.commit(f"Night {night}", {f"b{number}": "$MACHINE" for number in range(min(night, 5))})
        kinds |= {each.kind for each in scripted.night().findings}
    assert kinds == {"environment"}
