"""What the Overview, the list of nights and a night's page say of a night, in a browser."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from nightbench.findings.triage import decide
from nightbench.model.run import AirflowRun
from nightbench.night.analyse import analyse
from nightbench.night.begin import begin, plan_run, run_that_never_began
from nightbench.night.notify import notify
from nightbench.night.report import write_report
from nightbench.publishing.delivery import NotDelivered
from nightbench.publishing.setbacks import record_failure
from nightbench.publishing.site import refresh_findings_page
from nightbench.settings.context import Context
from nightbench.store import keys
from tests.browser import faults, open_page
from tests.findings.team import Team
from tests.made_up import make_run
from tests.publishing.story import HOSTILE


@pytest.fixture(scope="module")
def browser():
    with open_page(viewport={"width": 390, "height": 800}) as opened:
        yield opened


@pytest.fixture
def page(browser):
    opened, errors = browser
    errors.clear()
    yield opened
    assert errors == []


@pytest.fixture
def team(webhook):
    team = Team(Context.open())
    team.night({"a": 1, "b": 1})
    report(team)
    return team


def report(team):
    return write_report(team.context, team.runs[-1])


def visit(page, path):
    page.goto(f"{Path('.nightbench/store/reports').absolute().as_uri()}/{path}")


def newest_row(page):
    visit(page, "nights.html")
    return page.locator("tr:has(td)").first


def test_a_cleared_night_counts_the_same_regressions_after_triage(team, page):
    team.night({"a": 3, "b": 1}, {"a": 3}, version="2", culprit="1")
    first = report(team)
    team.decide("mute", team.only.id)
    analyse(team.context, team.runs[-1])
    report(team)
    assert first.headline.startswith("One new regression: ")
    for path in ("index.html", f"{first.run}/index.html"):
        visit(page, path)
        expect(page.locator(".lead")).to_have_text(first.headline)
        expect(page.locator("main .state").first).to_have_text("regressed, since muted")


def test_a_night_that_could_not_begin_has_a_row_and_leads_the_overview(team, page):
    run = run_that_never_began("nightly", "scheduled", AirflowRun(dag_id="nightly", run_id="1"))
    record_failure(team.store, run, reason := f"The settings have a mistake: unknown setting {HOSTILE}")
    visit(page, "index.html")
    expect(page.locator(".verdict .state")).to_have_text("failed")
    expect(page.locator(".verdict")).to_contain_text(reason)
    assert faults(page) == []
    expect(newest_row(page)).to_contain_text(f"failed No report. {reason}", use_inner_text=True)
    assert faults(page) == []


def test_no_page_says_ok_while_the_run_is_red_for_its_delivery(team, page, webhook):
    summary = report(team)

    def states():
        found = [newest_row(page).locator(".state").all_inner_texts()]
        for path, heading in (("index.html", ".verdict h2"), (f"{summary.run}/index.html", "h1")):
            visit(page, path)
            found.append(page.locator(f"{heading} .state").all_inner_texts())
        return found

    webhook.status = 500
    with pytest.raises(NotDelivered):
        notify(team.context, summary)
    assert states() == [["delivery failed"]] * 3
    expect(page.locator(".warning")).to_contain_text("The webhook answered 500")
    assert faults(page) == []
    webhook.status = 200
    notify(team.context, summary)
    assert states() == [["ok"]] * 3


def test_a_running_night_is_not_missing_and_an_old_one_without_a_report_is(team, page):
    team.store.put(keys.run_record(make_run(1).id), make_run(1))
    begin(team.context, plan_run(team.context, "smoke"))
    refresh_findings_page(team.store)
    visit(page, "index.html")
    expect(page.locator(".legend > span")).to_have_text(["1 ok", "1 missing", "1 running"])
    expect(page.locator(".note")).to_contain_text("has begun, and has no report yet")
    expect(newest_row(page).locator(".state")).to_have_text("running")


def test_the_overview_shows_no_value_of_an_excluded_night(team, page):
    team.night({"a": 3, "b": 1}, {"a": 3}, version="2", culprit="1")
    report(team)
    team.night({"a": 77, "b": 1}, version="2")
    report(team)
    decide(team.store, "exclude", team.runs[-1].id, who="tester")
    refresh_findings_page(team.store)
    visit(page, "index.html")
    expect(page.locator(".verdict .state")).to_have_text("excluded")
    expect(page.locator("td.number")).to_have_text("3× 1 s → 3 s")
    assert "77" not in page.inner_text("main")


def test_a_suite_s_tile_names_its_regression_before_a_mean_that_hides_it(team, page):
    team.night({"a": 3, "b": 0.33333}, {"a": 3}, version="2", culprit="1")
    for path in (f"{report(team).run}/index.html", "index.html"):
        visit(page, path)
        lines = page.locator(".cards article:has(.history)").last.locator("p")
        expect(lines).to_contain_text(
            ["confirmed demo a time 3×", "The mean of all 2 series is the same as on 2026-01-01"]
        )
    lines.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("demo a time 3×")


def test_a_hint_s_command_is_code_and_a_hash_is_short_on_the_page_and_in_the_mail(team, page):
    team.night({"a": 1, "b": 1}, version="0123456789abcdef" * 2 + "01234567")
    future = make_run(40_000)
    team.store.put(keys.run_record(future.id), future)
    run = report(team).run
    for name in ("index.html", "message.html"):
        visit(page, f"{run}/{name}")
        expect(page.locator("code")).to_have_text([f"nightbench exclude {future.id}"])
        text = page.inner_text("body")
        assert ("`" in text, "lib 1 → 0123456789\n" in text) == (False, True)
