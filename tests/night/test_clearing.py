"""A night that is analysed and reported again still says what it found."""

import pytest

from nightbench.findings.triage import decide
from nightbench.night.analyse import analyse
from nightbench.night.notify import notify
from nightbench.night.report import write_report
from nightbench.night.verdict import exit_code
from nightbench.report import outcomes, wording
from nightbench.settings.context import Context
from tests.findings.team import Team


@pytest.fixture
def team(configure, mailbox):
    configure(f"fail_on_regression = true\n{mailbox.settings}")
    team = Team(Context.open())
    team.night({"a": 1})
    team.night({"a": 3}, {"a": 3}, version="2", culprit="1")
    return team


def clear(team):
    analyse(team.context, team.runs[-1])
    return write_report(team.context, team.runs[-1])


@pytest.mark.parametrize(("action", "state"), [("ack", "acknowledged"), ("mute", "muted"), ("accept", "accepted")])
def test_triage_changes_the_colour_of_a_cleared_run_and_not_what_the_night_found(team, mailbox, action, state):
    first = write_report(team.context, team.runs[-1])
    team.decide(action, team.only.id)
    again = clear(team)
    assert (again.verdict, again.headline, again.findings) == ("regressed", first.headline, first.findings)
    assert [exit_code(each, team.context.settings) for each in (first, again)] == [3, 0]
    notify(team.context, again)
    assert f"Since then: {state}" in mailbox.messages[0].get_body(["plain"]).get_content()

    team.decide("reopen", first.findings[0].id)
    assert exit_code(clear(team), team.context.settings) == 3


def test_a_decision_from_before_the_first_report_stays_in_it(team):
    team.decide("mute", team.only.id)
    assert [clear(team).headline for _ in range(2)] == ["No new regression, with 1 finding muted."] * 2


def test_an_exclusion_still_withdraws_a_cleared_night_s_suspect(team):
    team.night({"a": 3, "b": 1}, version="2")
    team.night({"a": 3, "b": 5}, version="2")
    assert write_report(team.context, team.runs[-1]).listed("suspects")
    team.decide("ack", team.open[0].id)
    decide(team.store, "exclude", team.runs[-1].id, who="tester")
    assert not clear(team).listed("suspects")


@pytest.mark.parametrize(("measured", "aside"), [("a", "already acknowledged"), ("b", "from an earlier night")])
def test_a_new_regression_beside_ok_says_why(team, measured, aside):
    if measured == "a":
        team.decide("ack", team.only.id)
    team.night({measured: 3}, version="2")  # no message has carried the news yet
    summary = write_report(team.context, team.runs[-1])
    assert summary.headline.startswith(f"One new regression ({aside}): demo a time 3×")
    assert f"ok: demo a time 3× ({aside})" in wording.subject_line(summary)


def test_the_log_names_only_what_this_try_sent(team, mailbox, configure):
    summary = write_report(team.context, team.runs[-1])
    first = notify(team.context, summary)
    assert outcomes.notified(first, True).endswith("3×” went by mail to team@example.org.")
    assert notify(team.context, clear(team)) == {}
    assert outcomes.notified({}, True, first).startswith("Nothing was sent: the message had gone by mail on 20")

    configure(mailbox.settings.replace('"team@example.org"', '"team@example.org", "new@example.org"'))
    assert outcomes.notified(notify(Context.open(), summary), True, first).endswith("went by mail to new@example.org.")
    assert outcomes.notified(notify(team.context, summary.but(verdict="failed")), True).startswith("“Corrected: ")
    assert len(mailbox.messages) == 3
