"""The site and triage inside the real Airflow, in a browser."""

import re
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from nightbench.findings.replay import current_ledger
from nightbench.settings.context import Context
from tests.browser import faults, log_in, open_page
from tests.made_up import only, turn_dial
from tests.programs import wait_until
from tests.publishing.story import HOSTILE, every_page, tell

pytestmark = pytest.mark.slow

GATED = "[suites.gated]\nretries = 0\ncommand = 'until test -e open; do sleep 0.2; done; cp dial.json {result}'\n"


def states(context):
    return sorted(
        each.state
        for each in current_ledger(context.store).findings
        if each.state != "resolved" and each.kind == "regression"
    )


def test_a_link_goes_through_the_login_every_page_works_and_a_team_can_triage(configure, scheduler):
    configure(only("taskvine"))
    story = tell(context := Context.open())
    with scheduler(("admin", "user", "viewer")) as airflow:  # the first two may edit DAGs
        site = f"{airflow.address}/nightbench/reports"
        with open_page(viewport={"width": 390, "height": 800}) as (page, errors):
            page.goto(link := f"{site}/finding.html?id={story.findings['load']}")
            log_in(page, airflow)
            expect(page.locator("h1")).to_have_text("demo load time 3×")
            assert page.url == link
            for path, ready in every_page(story).items():
                page.goto(f"{site}/{path}")
                page.wait_for_selector(ready)
                assert faults(page) == [], path
            page.goto(f"{site}/series/{story.series['load']}.html")
            expect(page.locator("h1")).to_have_text("demo load time")

            page.set_viewport_size({"width": 1400, "height": 900})
            frame = in_airflow_s_frame_with_its_theme(page, airflow)
            several_at_once_then_undo(frame, context)
            enter_mutes_and_a_double_click_decides_once(frame, context, story)
            assert errors == []
            a_server_that_does_not_answer_is_named(page, frame, context)
            link = f"{site}/finding.html?id={story.findings[HOSTILE]}"
            undo_takes_back_one_decision_or_refuses(page, airflow, link)
            refusals_are_in_plain_words(page, airflow, link)

            # Whoever can write to the store still can't run a script with a reader's login.
            context.store.objects.write("reports/evil.js", b"document.title = 'taken'")
            context.store.objects.write("reports/evil.html", b"<title>safe</title><script src='evil.js'></script>")
            page.goto(f"{site}/evil.html")
            assert page.title() == "safe"


def in_airflow_s_frame_with_its_theme(page, airflow):
    page.evaluate("localStorage.setItem('theme', 'dark')")
    page.goto(airflow.address)
    label = page.get_by_role("link", name="Bench")
    assert label.evaluate("link => [...link.querySelectorAll('*')].every((e) => e.scrollWidth <= e.clientWidth + 1)")
    label.click()
    frame = page.locator("iframe").element_handle().content_frame()
    expect(frame.locator("h1")).to_have_text("How are we doing?")
    expect(frame.locator("body")).to_have_css("background-color", "rgb(17, 21, 26)")
    assert faults(frame) == []
    page.evaluate("document.documentElement.classList.replace('dark', 'light')")
    expect(frame.locator("body")).to_have_css("background-color", "rgb(246, 248, 250)")
    return frame


def several_at_once_then_undo(frame, context):
    frame.get_by_role("link", name="Findings", exact=True).click()
    expect(frame.get_by_role("button", name="Accept", exact=True)).to_be_disabled()
    frame.get_by_label("Choose all").first.check()
    frame.get_by_role("button", name="Accept", exact=True).click()
    expect(frame.locator("dialog")).to_contain_text(HOSTILE)
    assert faults(frame) == []
    frame.get_by_label("Why").fill("A second thought")
    frame.get_by_role("button", name="Cancel").click()
    assert states(context) == ["confirmed"] * 2
    frame.get_by_role("button", name="Accept", exact=True).click()
    expect(frame.get_by_label("Why")).to_have_value("")
    frame.get_by_label("Why").fill("The price of a fix")
    frame.get_by_role("button", name="Accept 2 findings").click()
    expect(frame.locator("#decided")).to_contain_text("Accepted 2 findings.")
    assert states(context) == ["accepted"] * 2
    frame.get_by_role("button", name="Undo").click()
    expect(frame.locator("#decided")).to_have_text("Undone.")
    assert states(context) == ["confirmed"] * 2


def enter_mutes_and_a_double_click_decides_once(frame, context, story):
    def decided():
        (finding,) = (each for each in current_ledger(context.store).findings if each.id == story.findings["load"])
        return [each.action for each in finding.decisions]

    frame.get_by_role("link", name="demo load time").click()
    frame.get_by_role("button", name="Mute", exact=True).click()
    frame.get_by_label("Why").fill("Next week")
    frame.get_by_label("Until").fill(f"{datetime.now(UTC) + timedelta(days=7):%Y-%m-%d}")
    frame.get_by_label("Until").press("Enter")
    expect(frame.locator("#finding .state[data-finding]")).to_have_text("muted")
    frame.get_by_role("button", name="Acknowledge", exact=True).click()
    frame.get_by_label("Why").fill("On it")
    frame.get_by_role("button", name="Acknowledge this finding").dblclick()
    expect(frame.locator("#finding .state[data-finding]")).to_have_text("acknowledged")
    again = {"findings": [story.findings["load"]], "action": "ack", "why": "On it"}
    frame.evaluate("body => Promise.all([1, 2].map(() => send('findings', body)))", again)
    assert decided() == ["mute", "ack"]
    frame.get_by_role("button", name="Undo").click()
    expect(frame.locator("#finding .state[data-finding]")).to_have_text("muted")


def a_server_that_does_not_answer_is_named(page, frame, context):
    frame.wait_for_selector(".chart .scatterlayer .trace")
    page.context.set_offline(True)
    frame.get_by_role("button", name="Accept", exact=True).click()
    frame.get_by_label("Why").fill("Worth it")
    frame.get_by_role("button", name="Accept this finding").click()
    expect(frame.get_by_role("alert")).to_contain_text("The server did not answer")
    assert states(context) == ["confirmed", "muted"]
    page.context.set_offline(False)
    frame.get_by_role("button", name="Accept this finding").click()
    expect(frame.locator("#finding .state[data-finding]")).to_have_text("accepted")


def page_of(user, beside, airflow, link):
    page = beside.context.browser.new_page()
    page.goto(link)
    log_in(page, airflow, user)
    page.wait_for_selector("#finding .state[data-finding]")
    return page


def decide(page, verb, why):
    page.get_by_role("button", name=verb, exact=True).click()
    page.get_by_label("Why").fill(why)
    page.get_by_role("button", name=f"{verb} this finding").click()


def expect_in_force(page, state, decision):
    expect(page.locator("#finding .state[data-finding]")).to_have_text(state)
    expect(page.locator("#finding [data-decision]")).to_have_text(re.compile(decision))


def undo_takes_back_one_decision_or_refuses(admin, airflow, link):
    user, viewer = (page_of(name, admin, airflow, link) for name in ("user", "viewer"))
    decide(user, "Acknowledge", "A fix is in review")
    expect_in_force(user, "acknowledged", first := "^Acknowledged by user on .*: A fix is in review$")
    admin.goto(link)
    decide(admin, "Accept", "A slip of the hand")
    expect_in_force(admin, "accepted", "by admin")

    user.get_by_role("button", name="Undo").click()
    expect(user.locator("#decided")).to_contain_text(re.compile("Nothing was undone: admin has decided about .* since"))
    viewer.reload()
    expect_in_force(viewer, "accepted", "by admin")
    expect(viewer.get_by_role("button", name=re.compile("Undo|Reopen"))).to_have_count(0)

    admin.get_by_role("button", name="Undo").click()
    expect_in_force(admin, "acknowledged", first)
    viewer.reload()
    expect_in_force(viewer, "acknowledged", first)
    expect(viewer.locator(".timeline li").nth(-2)).to_contain_text("A slip of the hand No longer in force.")
    expect(viewer.locator(".timeline li").last).to_contain_text("Undone by admin")

    admin.get_by_role("button", name="Reopen", exact=True).click()
    expect(admin.locator("#consequence")).to_contain_text("Every acknowledgement, mute and acceptance so far ends")
    admin.keyboard.press("Escape")
    decide(admin, "Reopen", "The fix was dropped")
    expect_in_force(admin, "confirmed", "^Reopened by admin")
    expect(admin.locator(".timeline")).to_contain_text("A fix is in review No longer in force.")
    admin.get_by_role("button", name="Undo").click()
    expect_in_force(admin, "acknowledged", first)

    route, ours = f"{airflow.address}/nightbench/decisions/undo", {"X-Nightbench-Triage": "1"}
    assert airflow.session("viewer").post(route, json={"decisions": ["any"]}, headers=ours).status_code == 403
    assert airflow.admin.post(route, json={"decisions": ["any"]}).status_code == 403
    user.close()
    viewer.close()


def refusals_are_in_plain_words(page, airflow, link):
    def log_in_with(token):
        page.context.clear_cookies()
        page.context.add_cookies([{"name": "_token", "value": token, "url": airflow.address}])

    def token_of(user):
        return airflow.session(user).headers["Authorization"].removeprefix("Bearer ")

    page.goto(link)
    page.get_by_role("button", name="Mute", exact=True).click()
    page.get_by_label("Why").fill("Next year")
    page.get_by_label("Until").fill("20301-01-01")
    page.evaluate("form.noValidate = true")  # or the browser would refuse this day before the server can
    confirm, alert = page.get_by_role("button", name="Mute this finding"), page.get_by_role("alert")
    confirm.click()
    expect(alert).to_contain_text("A mute needs a day on which it ends")
    page.get_by_label("Until").fill(f"{datetime.now(UTC) + timedelta(days=365):%Y-%m-%d}")
    for token, said in {"from-before-a-restart": "no longer logged in", token_of("viewer"): "may not decide"}.items():
        log_in_with(token)
        confirm.click()
        expect(alert).to_contain_text(said)
    log_in_with(token_of("admin"))
    confirm.click()
    expect_in_force(page, "muted", "Next year")


def log_of(airflow, run, task, attempt=1):
    content = airflow.get(f"dags/nightly/dagRuns/{quote(run)}/taskInstances/{task}/logs/{attempt}").json()["content"]
    own = takewhile(lambda each: each["event"] != "::group::Post Execute", content)  # which the UI folds away
    return [each for each in own if not each["event"].startswith(("::", "Done. Returned value"))]


def test_the_report_tab_follows_a_night_each_log_ends_with_its_outcome_and_mistakes_show(
    configure, scheduler, tmp_path, mailbox
):
    configure(settings := f"[airflow]\nretry_delay = 1\n{mailbox.settings}\n{only()}{GATED}")
    without_java = {"JAVA_HOME": str(tmp_path), "NIGHTBENCH_SUITES__TRACE__ENGINE": "duckdb"}
    with scheduler(**without_java) as airflow, open_page(viewport={"width": 1400, "height": 900}) as (page, errors):
        run = airflow.trigger("nightly")
        page.goto(f"{airflow.address}/auth/login")
        log_in(page, airflow)
        page.get_by_role("link", name="Bench").wait_for()
        page.goto(f"{airflow.address}/dags/nightly/runs/{run}")
        page.get_by_role("link", name="Report", exact=True).click()
        report = page.frame_locator("iframe")
        expect(report.locator("main")).to_contain_text("0 of 1 suite measured")
        with page.context.browser.new_page() as another:
            a_backfill_s_tab_follows_it_past_a_paused_night(another, airflow, run)
        assert airflow.wait("nightly", run) == "failed"
        expect(report.locator(".warning")).to_contain_text("gated failed")

        turn_dial(tmp_path, work=1)
        clear(airflow, run, "gated", downstream=False)
        expect(report.locator("h1")).to_contain_text("ok")
        expect(report.locator(".warning")).to_have_count(0)
        airflow.wait("nightly", run)
        clear(airflow, run, "analyse", downstream=True)
        assert airflow.wait("nightly", run) == "success"
        assert [each for each in errors if "/nightbench/" in each] == []

        tries = {each["task_id"]: each["try_number"] for each in airflow.tasks("nightly", run)}
        endings = {task: log_of(airflow, run, task, number)[-1]["event"] for task, number in tries.items()}
        for task, said in {
            "begin": "to measure gated with the nightly preset",
            "gated": r"Measured \d series of 1 benchmark",
            "analyse": r"Judged \d series. No news",
            "confirm": "No experiment ran",
            "report": "This is the first run, so there is nothing to compare yet. Report: ",
            "notify": "Corrected: .* went by mail to |ok: no regression” went by mail to ",
            "verdict": "The night is ok",
        }.items():
            assert re.match(f"Outcome: .*({said})", endings[task]), endings[task]

        no_cluster = airflow.admin.post(
            f"{airflow.address}/api/v2/dags/trace_backfill/dagRuns", json={"logical_date": None}
        )
        assert (no_cluster.status_code, "clusters" in no_cluster.text) == (400, True)

        configure(f"fail_on_regresion = true\n{settings}")
        run = airflow.trigger("nightly")
        assert airflow.wait("nightly", run) == "failed"
        assert "did you mean 'fail_on_regression'" in str(log_of(airflow, run, "begin"))
        assert mailbox.messages[-1]["Subject"].endswith("failed: no report")


def a_backfill_s_tab_follows_it_past_a_paused_night(page, airflow, night):
    """The night's suite is at its gate, which this opens."""

    def pause(is_paused):
        assert airflow.admin.patch(f"{airflow.address}/api/v2/dags/nightly", json={"is_paused": is_paused}).ok

    def report_tab(**conf):
        page.goto(f"{airflow.address}/dags/trace_backfill/runs/{airflow.trigger('trace_backfill', conf)}")
        page.get_by_role("link", name="Report", exact=True).click()
        return page.locator("iframe").element_handle().content_frame()

    page.goto(f"{airflow.address}/auth/login")
    log_in(page, airflow)
    page.get_by_role("link", name="Bench").wait_for()
    wait_until(
        lambda: {"running"} == {e["state"] for e in airflow.tasks("nightly", night) if e["task_id"] == "gated"},
        "the suite",
    )
    pause(True)
    report = report_tab(clusters=["synthetic-1"])
    expect(report.locator("h1")).to_have_text("The backfill is running")
    expect(report.locator("main")).to_contain_text("0 of 1 cluster done")
    Path("open").touch()
    expect(report.locator("h1")).to_have_text("The backfill is done", timeout=300_000)
    expect(report.locator("main")).to_contain_text("of synthetic-1 on DuckDB")
    report.wait_for_function("document.images.length && [...document.images].every((each) => each.naturalWidth)")
    assert faults(report) == []
    assert airflow.get(f"dags/nightly/dagRuns/{quote(night)}").json()["state"] == "running"

    report = report_tab(clusters=["synthetic-2"], engine="spark")
    expect(report.locator("h1")).to_have_text("The backfill failed", timeout=300_000)
    expect(report.get_by_role("row", name="synthetic-2")).to_contain_text("Spark needs Java")
    pause(False)


def clear(airflow, run, task, downstream):
    def tries():
        return next(each["try_number"] for each in airflow.tasks("nightly", run) if each["task_id"] == task)

    before = tries()
    asked = {
        "dry_run": False,
        "only_failed": False,
        "dag_run_id": run,
        "task_ids": [task],
        "include_downstream": downstream,
    }
    assert airflow.admin.post(f"{airflow.address}/api/v2/dags/nightly/clearTaskInstances", json=asked).ok
    wait_until(lambda: tries() > before, f"another try of {task}")
