"""What a backfill's Report tab says, for the states that are slow to reach in a real Airflow."""

import re

import pytest

from nightbench.model.backfill import BackfillRun, ClusterProgress
from nightbench.model.run import AirflowRun
from nightbench.model.usage import ClusterFailure
from nightbench.operations.backfill import backfill_engine
from nightbench.publishing.backfills import backfill_page, record_progress
from nightbench.suites.trace.backfill.results import failure_key, write_comparison

RUN = AirflowRun(dag_id="trace_backfill", run_id="manual__a/b +00:00")


def page(context, state, run=RUN, **more):
    return backfill_page(context.store, run, BackfillRun(state=state, clusters=("a", "b"), **more)).decode()


def statuses(html):
    return re.findall(r'class="state (\w+)"', html)


def say(context, cluster, status, remark=""):
    record_progress(context.store, RUN, ClusterProgress(cluster=cluster, status=status, remark=remark))


def test_each_step_makes_an_open_page_load_again_and_a_killed_task_does_not_run_for_ever(context):
    pages = [page(context, "queued"), page(context, "running")]
    for cluster, status in [("a", "running"), ("a", "ok"), ("b", "running")]:
        say(context, cluster, status)
        pages.append(page(context, "running"))
    pages += [page(context, "running", is_paused=True), page(context, "failed")]
    assert len({re.search(r'data-stamp="(\w+)"', each)[1] for each in pages}) == len(pages)
    assert (statuses(pages[-2]), "Its DAG is paused" in pages[-2]) == (["ok", "running"], True)
    assert (statuses(pages[-1]), "The backfill failed" in pages[-1]) == (["ok", "missing"], True)
    assert statuses(page(context, "running", RUN.but(run_id="another"))) == ["waiting", "waiting"]


def test_a_backfill_of_an_earlier_release_is_done_with_no_cluster_missing(context):
    write_comparison(context.store)
    html = page(context, "success")
    assert (statuses(html), "The backfill is done" in html, "All stored clusters" in html) == ([], True, True)


def test_a_cause_shows_its_commands_as_code_and_the_rest_as_text(context):
    say(context, "a", "failed", cause := "<b> is indented: use `jq -c <i>`, not a lone `")
    context.store.put(failure_key("a"), ClusterFailure(cluster="a", reason=cause))
    for html in (page(context, "failed"), context.store.objects.read(write_comparison(context.store)).decode()):
        assert "&lt;b&gt; is indented: use <code>jq -c &lt;i&gt;</code>, not a lone `" in html


@pytest.mark.parametrize(("choice", "engine"), [("auto", "duckdb"), ("duckdb", "duckdb"), ("spark", "spark")])
def test_without_java_auto_takes_duckdb(context, monkeypatch, tmp_path, choice, engine):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert backfill_engine(context.settings, choice) == engine
