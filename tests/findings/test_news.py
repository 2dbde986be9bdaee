"""Each piece of news is announced once, and says only what its evidence shows."""

import json
from pathlib import Path

import pytest

from nightbench.model.experiment import Commit
from nightbench.night.analyse import analyse
from nightbench.night.begin import plan_run
from nightbench.night.notify import notify
from nightbench.night.order import run_night
from nightbench.night.report import write_report
from nightbench.settings.context import Context


@pytest.fixture
def send(team, mailbox):
    """Reports a night and sends it. Returns the text of the mail, if one went out."""

    def send(run=-1):
        before = len(mailbox.messages)
        notify(team.context, write_report(team.context, team.runs[run]))
        return "".join(each.get_body(["plain"]).get_content() for each in mailbox.messages[before:]).replace("\r", "")

    return send


def page(name):
    return Path(".nightbench/store/reports", name).read_text()


@pytest.mark.parametrize("steady_nights", [1, 10])
@pytest.mark.parametrize(("action", "news"), [("ack", "worsened"), ("accept", "new")])
def test_a_slowdown_that_returns_after_a_partial_recovery_is_announced(team, steady_nights, action, news):
    team.nights(steady_nights, {"a": 1})
    team.night({"a": 3}, {"a": 3}, version="2", culprit="1")
    team.decide(action, team.only.id)
    team.nights(8, {"a": 1.5}, version="3")
    (finding,) = (each for each in team.night({"a": 3}, {"a": 2}, version="4", culprit="3").findings if each.is_open)
    assert (finding.state, finding.news, finding.worst.latest) == ("confirmed", news, 3)


@pytest.mark.parametrize("is_confirmed", [False, True])
def test_another_benchmark_never_hides_in_a_muted_finding(team, send, is_confirmed):
    team.nights(3, {"a": 1, "b": 1})
    team.night({"a": 3, "b": 1}, {"a": 3} if is_confirmed else None, version="2" if is_confirmed else "1", culprit="1")
    send()
    team.decide("mute", team.only.id)
    team.night({"a": 3, "b": 2}, {"b": 2} if is_confirmed else None, version="3" if is_confirmed else "1", culprit="1")
    assert [(each.worst.series.benchmark, each.state == "muted") for each in team.open] == [("a", True), ("b", False)]
    assert "demo b time 2×" in send()


def test_a_night_with_a_muted_finding_does_not_say_that_nothing_got_slower(team):
    team.decide("mute", team.regress().id)
    team.night({"a": 6, "b": 2}, {"a": 2}, version="3", culprit="2")
    assert write_report(team.context, team.runs[-1]).headline == "No new regression, with 1 finding muted."


def test_what_happened_during_a_mute_is_announced_after_it(team, send):
    finding = team.regress()
    send()
    team.decide("mute", finding.id)
    team.night({"a": 6, "b": 2}, {"a": 2}, version="3", culprit="2")
    assert send() == ""
    team.decide("reopen", finding.id)
    team.night({"a": 6, "b": 2}, version="3")
    assert send().startswith("A regression got worse")


def test_a_receipt_counts_only_for_the_news_that_its_message_carried(team, send):
    team.night({"a": 1})
    team.night({"a": 3}, version="2")
    assert "SUSPECTS" in send()
    team.experiment(team.runs[-1], {"a": 3}, ("lib", "1", "2"))
    analyse(team.context, team.runs[-1])
    team.night({"a": 3}, version="2")
    assert "NEW REGRESSIONS" in send()
    assert "NEW REGRESSIONS" not in send(-2)
    team.night({"a": 3}, version="2")
    assert send() == ""


def test_clearing_a_night_after_a_decision_sends_nothing(team, send):
    finding = team.regress()
    assert "NEW REGRESSIONS" in send()
    for action in ("ack", "accept"):
        team.decide(action, finding.id)
        analyse(team.context, team.runs[-1])
        assert send() == ""


def test_a_further_slowdown_has_its_own_evidence_and_cause(team, send):
    team.nights(8, {"a": 1, "b": 1})
    team.night({"a": 3, "b": 1.5}, {"a": 3, "b": 1.5}, version="2", culprit="1")
    team.nights(4, {"a": 3, "b": 1.5}, version="2")
    send()
    team.nights(3, {"a": 3, "b": 2.5}, version="2")
    assert (team.only.evidence, team.only.culprits, team.only.flame_graph) == ("history", (), None)
    text = send()
    assert text.startswith("A regression got worse: demo b time 2.5×.")
    assert "Confirmed: Settled by the history.\n  Cause: Not known. No version changed" in text
    assert "Earlier cause: lib 1 → 2" in text

    team.night({"a": 3, "b": 1}, version="2")
    assert (team.only.evidence, team.only.culprits[0].head) == ("experiment", "2")


def test_a_resolved_finding_keeps_its_size_and_a_recovered_series_is_not_shown_as_confirmed(team, send):
    slower, recovering = (shift.series.id for shift in team.regress().shifts)
    send()
    team.night({"a": 3, "b": 1}, version="3")
    send()
    suite = page(f"{team.runs[-1].id}/suite-demo.html")
    assert [f'data-series="{each}">confirmed' in suite for each in (slower, recovering)] == [True, False]
    assert f'"recovered":["{recovering}"]' in page("data/states.js")
    team.night({"a": 1, "b": 1}, version="4")
    assert "- demo a time 3× and 1 more series\n  1 s → 3 s, then 1 s" in send()


def test_the_headline_names_the_commit_that_was_found(team, send):
    team.night({"a": 1}, version="1.0 (aaaaaaaaaa)")
    team.night({"a": 3}, version="1.0 (cccccccccc)")
    found = [Commit(id="b" * 40, title="Copy each row")]
    team.experiment(team.runs[-1], {"a": 3}, ("lib", "1.0 (aaaaaaaaaa)", "1.0 (cccccccccc)"), commits=found)
    analyse(team.context, team.runs[-1])
    assert send().splitlines()[0].endswith("caused by lib commit bbbbbbbbbb “Copy each row”.")


@pytest.mark.parametrize("column", ["parameters", "target"])
@pytest.mark.parametrize("slowed", [0, 1])
def test_of_two_series_with_one_name_the_suspect_is_the_one_measured_again(configure, column, slowed):
    configure('[suites.twins]\ncommand = ["cp", "twins.csv", "{result}"]')
    context = Context.open()
    cells = ['"{""n"": 1}"', '"{""n"": 2}"'] if column == "parameters" else ["left", "right"]
    for factor in (1, 2):
        values = [(1, 10)[at] * (factor if at == slowed else 1) for at in (0, 1)]
        rows = [f"load,time,s,{cell},{value}" for cell, value in zip(cells, values, strict=True)]
        Path("twins.csv").write_text("\n".join([f"benchmark,metric,unit,{column},value", *rows]))
        summary = run_night(context, plan_run(context, "smoke", ["twins"])).summary
    (finding,) = summary.findings
    assert (finding.evidence, finding.worst.latest) == ("repeated", values[slowed])
    (stored,) = Path(".nightbench/store/runs", summary.run, "experiments").iterdir()
    assert [each["values"] for each in json.loads(stored.read_text())["repeats"]] == [[values[slowed]] * 3]
    assert (["n=1", "n=2"] if column == "parameters" else cells)[slowed] in page(f"{summary.run}/message.txt")
