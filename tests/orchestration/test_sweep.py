from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from nightbench.settings.context import Context
from nightbench.store.index import load_history
from tests.browser import log_in, open_page
from tests.experiments.test_sweep import Tool
from tests.programs import wait_until


@pytest.mark.slow
def test_the_dag_sweeps_in_batches_and_a_night_goes_first(tmp_path, configure, scheduler):
    tool = Tool(tmp_path, "tool")
    commits = tool.commits([1, 1, 2, 2])
    others = "".join(
        f"[suites.{name}]\nenabled = false\n" for name in ("kfp", "trace", "joblib", "ipyparallel", "taskvine")
    )
    suite = f'repo = "tool"\ncommand = "sleep 2; sh report.sh {{result}}"\nenv = {{CALLS = "{tmp_path}/calls"}}\n'
    configure(f"[airflow]\nsweep_batch = 15\n{others}[suites.tool]\n{suite}")

    with scheduler() as airflow:
        refused = airflow.trigger("sweep", {"suite": "tool"})
        assert airflow.wait("sweep", refused) == "failed"
        sweep = airflow.trigger("sweep", {"suite": "tool", "commits": "..main", "preset": "smoke"})
        wait_until(lambda: tool.calls, "the first batch")
        night = airflow.trigger("nightly", {"preset": "smoke"})
        assert (airflow.wait("nightly", night), airflow.wait("sweep", sweep)) == ("success", "success")
        tasks = {each["task_id"]: each for each in (*airflow.tasks("nightly", night), *airflow.tasks("sweep", sweep))}
        log = airflow.get(f"dags/sweep/dagRuns/{quote(sweep)}/taskInstances/measure/logs/1").text
        tabs = [f"{airflow.address}/nightbench/run?dag=sweep&run={each}" for each in (refused, sweep, "not-yet")]
        with open_page() as (page, _):
            page.goto(tabs[0])
            log_in(page, airflow)
            expect(page.locator("h1")).to_contain_text("failed")
            expect(page.locator(".warning")).to_contain_text("commits")
            page.goto(tabs[1])
            expect(page.locator("#list tr:has(td)")).to_contain_text([commits[2][:10]])
            page.goto(tabs[2])
            expect(page.locator("main")).to_contain_text("appears when it starts to measure")

    assert (tasks["measure"]["pool"], tasks["measure"]["try_number"]) == ("nightbench", 1)
    assert tasks["tool"]["end_date"] < tasks["measure"]["end_date"]
    assert commits[2][:10] in log.rpartition("This batch is over")[2]
    assert "1 step confirmed" in log
    tracks = load_history(Context.open().store).tracks.values()
    assert [each.values.tolist() for each in tracks if each.series.benchmark == "work"] == [[1, 1, 2, 2, 2]]
