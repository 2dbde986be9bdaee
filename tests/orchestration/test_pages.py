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
    with scheduler() as airflow:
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
    frame.get_by_role("button", name="Cancel").click()
    assert states(context) == ["confirmed"] * 2
    frame.get_by_role("button", name="Accept", exact=True).click()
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
        return [each.action for each in finding.decisions[2:]]

    frame.get_by_role("link", name="demo load time").click()
    frame.get_by_role("button", name="Mute", exact=True).click()
    frame.get_by_label("Why").fill("Next week")
    frame.get_by_label("Until").fill(f"{datetime.now(UTC) + timedelta(days=7):%Y-%m-%d}")
    frame.get_by_label("Until").press("Enter")
    expect(frame.locator("#finding .state")).to_have_text("muted")
    frame.get_by_role("button", name="Acknowledge", exact=True).click()
    frame.get_by_label("Why").fill("On it")
    frame.get_by_role("button", name="Acknowledge this finding").dblclick()
    expect(frame.locator("#finding .state")).to_have_text("acknowledged")
    frame.evaluate("id => Promise.all([1, 2].map(() => send([id], 'ack', 'On it')))", story.findings["load"])
    assert decided() == ["mute", "ack"]
    frame.get_by_role("button", name="Undo").click()
    expect(frame.locator("#finding .state")).to_have_text("muted")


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
    expect(frame.locator("#finding .state")).to_have_text("accepted")


def log_of(airflow, run, task, attempt=1):
    content = airflow.get(f"dags/nightly/dagRuns/{quote(run)}/taskInstances/{task}/logs/{attempt}").json()["content"]
    own = takewhile(lambda each: each["event"] != "::group::Post Execute", content)  # which the UI folds away
    return [each for each in own if not each["event"].startswith(("::", "Done. Returned value"))]


def test_the_report_tab_follows_a_night_each_log_ends_with_its_outcome_and_mistakes_show(
    configure, scheduler, tmp_path, mailbox
):
    configure(settings := f"[airflow]\nretry_delay = 1\n{mailbox.settings}\n{only()}{GATED}")
    with scheduler() as airflow, open_page(viewport={"width": 1400, "height": 900}) as (page, errors):
        run = airflow.trigger("nightly")
        page.goto(f"{airflow.address}/auth/login")
        log_in(page, airflow)
        page.get_by_role("link", name="Bench").wait_for()
        page.goto(f"{airflow.address}/dags/nightly/runs/{run}")
        page.get_by_role("link", name="Report", exact=True).click()
        report = page.frame_locator("iframe")
        expect(report.locator("main")).to_contain_text("0 of 1 suite measured")
        Path("open").touch()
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
