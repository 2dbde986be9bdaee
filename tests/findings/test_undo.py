"""An undo takes back exactly one decision, or is refused."""

from datetime import timedelta

import pytest

from nightbench.findings.decisions import apply_decisions
from nightbench.findings.replay import current_ledger
from nightbench.findings.triage import decide, undo
from nightbench.model.errors import InputError
from nightbench.night.analyse import analyse
from nightbench.night.notify import notify
from nightbench.night.report import write_report
from nightbench.publishing.messages import message_of
from nightbench.report.site_data import content_of, data_path
from nightbench.store import keys
from tests.findings.team import NEXT_WEEK, TODAY


def take_back(team, *decisions, who="tester"):
    return undo(team.store, [each.id for each in decisions], who=who)


def stored(team):
    return [each.key for each in team.store.objects.entries(keys.TRIAGE)]


@pytest.mark.parametrize("mistake", ["ack", "mute", "accept", "reopen"])
def test_the_earlier_decision_is_in_force_again_in_later_mails_and_after_clearing(team, mistake):
    finding = team.regress()
    notify(team.context, write_report(team.context, team.runs[-1]))
    earlier = decide(team.store, "ack", finding.id, who="kim", why="A fix is in review")
    take_back(team, team.decide(mistake, finding.id))
    team.night({"a": 3, "b": 2}, version="2")
    analyse(team.context, team.runs[1])
    assert (team.only.state, team.only.decisions) == ("acknowledged", (earlier,))
    mail = message_of(team.context, write_report(team.context, team.runs[-1])).text()
    assert f"Acknowledged by kim on {earlier.time:%Y-%m-%d}: A fix is in review" in " ".join(mail.split())
    assert "tester" not in mail


def test_an_earlier_mute_ends_on_its_own_day(team):
    finding = team.regress()
    team.decide("mute", finding.id)
    take_back(team, decide(team.store, "mute", finding.id, who="tester", until=NEXT_WEEK + timedelta(days=30)))
    assert team.only.state == "muted"
    assert apply_decisions(current_ledger(team.store), [], NEXT_WEEK).findings[0].state == "confirmed"


@pytest.mark.parametrize("how", ["undo", "reopen"])
def test_a_suspicion_whose_acceptance_ended_is_still_confirmed_by_the_history(team, how):
    team.nights(8, {"a": 1})
    team.night({"a": 2})
    finding, anchors = team.only, current_ledger(team.store).anchors
    accepted = team.decide("accept", finding.id)
    take_back(team, accepted) if how == "undo" else team.decide("reopen", finding.id)
    assert current_ledger(team.store).anchors == anchors
    team.nights(3, {"a": 2})
    assert (finding.state, team.only.id, team.only.state) == ("suspected", finding.id, "confirmed")


def test_it_covers_the_findings_that_a_suspicion_has_split_into_or_none_of_them(team):
    team.night({"a": 1, "b": 1})
    team.night({"a": 3, "b": 2}, version="2")
    muted = team.decide("mute", team.only.id)
    team.experiment(team.runs[-1], {"a": 3})
    analyse(team.context, team.runs[-1])
    later = decide(team.store, "ack", team.open[1].id, who="kim")
    with pytest.raises(InputError, match="kim has decided about"):
        take_back(team, muted)
    take_back(team, later, who="kim")
    take_back(team, muted)
    assert [(each.state, each.decisions) for each in team.open] == [("confirmed", ()), ("suspected", ())]


def test_a_refusal_and_a_repeat_record_nothing(team):
    finding = team.regress()
    first, second = team.decide("ack", finding.id), team.decide("mute", finding.id)
    before = stored(team)
    for decisions, who, said in [
        ([second], "kim", "made by tester, who alone can undo it"),
        ([second, first], "tester", "tester has decided about .* since"),
        ([second, first.but(id="unknown")], "tester", "not in force"),
    ]:
        with pytest.raises(InputError, match=said):
            take_back(team, *decisions, who=who)
    assert stored(team) == before
    assert take_back(team, second) == take_back(team, second)
    assert (len(stored(team)), team.only.decisions) == (len(before) + 1, (first,))
    team.night({"a": 1, "b": 1})
    with pytest.raises(InputError, match="has been resolved since"):
        take_back(team, first)


def test_a_mute_that_has_ended_can_t_be_undone(team):
    muted = team.decide("mute", team.regress().id)
    team.store.put(keys.decision(muted.id), muted.but(until=TODAY))
    with pytest.raises(InputError, match="has already ended"):
        take_back(team, muted)


def test_a_decision_that_another_host_made_at_the_same_moment_stays(team):
    finding = team.regress()
    mine, theirs = team.decide("mute", finding.id), decide(team.store, "ack", finding.id, who="kim")
    team.store.objects.delete([keys.decision(theirs.id)])
    take_back(team, mine)
    team.store.put(keys.decision(theirs.id), theirs)
    assert (team.only.state, team.only.decisions) == ("acknowledged", (theirs,))


def test_the_command_undoes_one_s_own_last_decision_and_clears_it_from_the_nights_pages(team, cli):
    finding = team.regress()
    assert "no decision to undo" in cli("findings", "undo", finding.id).stderr
    cli("findings", "ack", finding.id, "--who", "kim")
    assert cli("findings", "undo", finding.id, "--who", "lee").returncode == 2
    assert cli("findings", "undo", finding.id[:4], "--who", "kim").returncode == 0
    states = content_of(team.store.objects.read(keys.REPORTS + data_path("states")))
    assert states["findings"][finding.id] == {"label": "confirmed", "decision": ""}
