"""Decisions and ids outlast whatever is cleared, excluded or measured again."""

import json
from datetime import timedelta

import pytest

from nightbench.findings.decisions import apply_decisions
from nightbench.findings.replay import current_ledger
from nightbench.night.analyse import analyse
from nightbench.store import keys
from tests.findings.team import NEXT_WEEK
from tests.made_up import make_result


def states(team):
    return {each.id: each.state for each in current_ledger(team.store).findings}


@pytest.mark.parametrize(("action", "state"), [("ack", "acknowledged"), ("accept", "accepted"), ("mute", "muted")])
@pytest.mark.parametrize("cleared", [1, 2, 3])
def test_a_decision_outlasts_clearing_the_night_that_opened_worsened_or_followed_it(team, action, state, cleared):
    finding = team.regress()
    team.night({"a": 6, "b": 2}, {"a": 2}, version="3", culprit="2")
    team.decide(action, finding.id)
    team.night({"a": 6, "b": 2}, version="3")
    analyse(team.context, team.runs[cleared])
    assert states(team) == {finding.id: state}


def test_a_decision_that_was_made_during_the_next_analysis_goes_before_it(team):
    finding = team.regress()
    decision = team.decide("ack", finding.id)
    team.store.objects.delete([keys.decision(decision.id)])
    team.night({"a": 6, "b": 2}, {"a": 2}, version="3", culprit="2")
    team.store.put(keys.decision(decision.id), decision)
    assert (team.only.state, team.only.decisions) == ("confirmed", (decision,))


def test_an_id_stays_when_the_two_largest_series_swap_or_one_drops_out(team):
    finding, run = team.regress(), team.runs[-1]
    for values in ({"a": 2, "b": 3}, {"a": 1, "b": 3}, {"a": 3, "b": 1}):
        team.experiment(run, values, ("lib", "1", "2"), team.measure_again(run, values, "2"))
        analyse(team.context, run)
        assert (team.only.id, team.only.worst.level) == (finding.id, 3)


def test_a_suite_that_is_measured_again_after_the_next_night_found_its_slowdown_keeps_that_finding(team):
    team.night({"a": 1})
    team.night({}, status="failed")
    team.night({"a": 3}, {"a": 3}, version="2", culprit="1")
    finding, failed = team.only, team.runs[1]
    team.decide("ack", finding.id)
    team.experiment(failed, {"a": 3}, ("lib", "1", "2"), team.measure_again(failed, {"a": 3}, "2"))
    analyse(team.context, failed)
    assert (team.only.id, team.only.state, team.only.opened) == (finding.id, "acknowledged", failed.id)


def test_a_mute_of_a_suspicion_covers_the_findings_that_it_splits_into(team):
    team.night({"a": 1, "b": 1})
    team.night({"a": 3, "b": 2}, version="2")
    team.decide("mute", team.only.id)
    team.experiment(team.runs[-1], {"a": 3})
    analyse(team.context, team.runs[-1])
    assert [(each.evidence, each.state) for each in team.open] == [("experiment", "muted"), ("none", "muted")]


def test_a_mute_outlasts_excluding_the_night_that_resolved_its_finding(team):
    finding = team.regress()
    team.decide("mute", finding.id)
    team.night({"a": 1, "b": 1})
    assert states(team) == {finding.id: "resolved"}
    team.decide("exclude", team.runs[-1].id)
    assert states(team) == {finding.id: "muted"}


def test_excluding_the_first_of_many_slow_nights_withdraws_nothing(team):
    team.nights(8, {"a": 1})
    team.nights(4, {"a": 2})
    finding = team.only
    team.decide("mute", finding.id)
    team.decide("exclude", finding.worst.first_run)
    team.night({"a": 2})
    assert (finding.state, states(team)) == ("confirmed", {finding.id: "muted"})


def test_excluding_every_slow_night_withdraws_the_finding_and_undoing_that_brings_it_back(team):
    team.nights(8, {"a": 1})
    team.nights(3, {"a": 2})
    finding = team.only
    acknowledged = team.decide("ack", finding.id)
    for run in team.runs[-3:]:
        team.decide("exclude", run.id)
    assert states(team) == {finding.id: "resolved"}
    team.decide("include", team.runs[-1].id)
    assert (states(team), team.only.decisions) == ({finding.id: "acknowledged"}, (acknowledged,))


def test_a_withdrawn_finding_that_the_next_night_shows_again_is_still_muted(team):
    team.nights(3, {"a": 1})
    team.night({"a": 2})
    finding = team.only
    team.decide("mute", finding.id)
    team.decide("exclude", team.runs[-1].id)
    assert team.open == []
    team.night({"a": 2})
    assert states(team) == {finding.id: "muted"}


@pytest.mark.parametrize(("worsens", "state"), [(False, "acknowledged"), (True, "confirmed")])
def test_a_mute_ends_in_the_state_that_the_finding_would_have_without_it(team, worsens, state):
    finding = team.regress()
    team.decide("ack", finding.id)
    team.decide("mute", finding.id)
    if worsens:
        team.night({"a": 6, "b": 2}, {"a": 2}, version="3", culprit="2")
    ledger = current_ledger(team.store)
    assert apply_decisions(ledger, [], NEXT_WEEK - timedelta(days=1)).findings[0].state == "muted"
    assert apply_decisions(ledger, [], NEXT_WEEK).findings[0].state == state


@pytest.mark.parametrize("lost", ["findings.json", "evidence.json"])
def test_either_file_of_each_night_is_enough(team, lost):
    team.decide("ack", team.regress().id)
    team.night({"a": 3, "b": 1}, version="2")
    before = current_ledger(team.store)
    for run in team.runs:
        team.store.objects.write(keys.run_folder(run.id) + lost, b"{damaged")
    assert current_ledger(team.store) == before


def test_several_findings_are_decided_at_once_or_none_is(team, cli):
    for seconds in (1, 3):
        team.night({"load": seconds}, version=str(seconds))
        team.store.put_result(make_result(team.runs[-1], {"load/x": seconds}, suite="other"))
        team.store.put_result(make_result(team.runs[-1], {"dump/x": seconds}, suite="third"))
        analyse(team.context, team.runs[-1])
    ids = {each.worst.series.suite: each.id for each in team.open}

    def after(*arguments, code=0):
        ran = cli("findings", *arguments)
        assert ran.returncode == code, ran.stderr
        listed = json.loads(cli("findings", "--all", "--json").stdout)
        return [next(each["state"] for each in listed if each["id"] == ids[suite]) for suite in sorted(ids)]

    for refused in (["ack"], ["ack", ids["demo"], "nothing"], ["ack", "--suite", "none"], ["reopen", ids["demo"]]):
        assert after(*refused, code=2) == ["suspected"] * 3
    assert after("ack", ids["demo"][:6], ids["third"]) == ["acknowledged", "suspected", "acknowledged"]
    assert after("mute", "--only", "load*") == ["muted", "muted", "acknowledged"]
    assert after("accept", "--suite", "other", "--suite", "third", "--only", "dump*") == ["muted", "muted", "accepted"]
    assert "reopen" in cli("findings", "ack", ids["third"]).stderr
    assert [each["id"] for each in json.loads(cli("findings", "--suite", "other", "--json").stdout)] == [ids["other"]]
    assert after("reopen", "--only", "*") == ["suspected"] * 3


def test_a_reopened_finding_is_held_to_its_old_baseline_again(team):
    finding = team.regress()
    team.decide("accept", finding.id)
    team.nights(2, {"a": 3, "b": 2}, version="2")
    team.decide("reopen", finding.id)
    assert (team.only.state, team.only.closed, team.only.worst.baseline) == ("confirmed", None, 1)
    team.night({"a": 1, "b": 1})
    assert states(team) == {finding.id: "resolved"}
