"""A run that is red for something other than its measurements."""

from pathlib import Path

import pytest

from nightbench.findings.replay import current_ledger
from nightbench.model.errors import StoreError
from nightbench.model.run import AirflowRun
from nightbench.night import order
from nightbench.night.analyse import analyse
from nightbench.night.begin import begin, plan_run, run_that_never_began
from nightbench.night.notify import notify
from nightbench.night.report import write_report
from nightbench.publishing.delivery import NotDelivered
from nightbench.publishing.setbacks import record_failure
from nightbench.settings.context import Context
from tests.made_up import DIAL, latest_summary, store_night, turn_dial

DAG_RUN = AirflowRun(dag_id="nightly", run_id="manual__1")


@pytest.fixture
def never_began(context):
    """After one good night."""
    write_report(context, store_night(context.store, 0, {"a": 1}))
    record_failure(context.store, run := run_that_never_began("nightly", "scheduled", DAG_RUN), "It had a typo.")
    return run


def stored_text():
    return "".join(each.read_text(errors="replace") for each in Path(".nightbench/store").rglob("*") if each.is_file())


def test_a_night_that_never_began_gets_no_report_and_the_next_one_names_its_cause(context, never_began, cli):
    refused = cli("report", never_began.id)
    assert (refused.returncode, "can have no report. It had a typo." in refused.stderr) == (2, True)
    first = context.store.run_ids()[0]
    assert cli("report").stdout.endswith(f"{first}/index.html\n")
    assert current_ledger(context.store).run == first
    assert cli("prune").returncode == 0

    later = store_night(context.store, 40_000, {"a": 1})
    assert f"{never_began.id}, has no report. It had a typo." in write_report(context, later).notes[0]


def test_clearing_begin_turns_the_failed_record_into_the_night(context, never_began):
    run = begin(context, plan_run(context, "smoke", ["joblib"], airflow=DAG_RUN))
    assert (run.id, run.suites, run.failure) == (never_began.id, ("joblib",), None)
    assert context.store.run_of(DAG_RUN) == run


def test_a_night_that_ends_early_keeps_its_cause_without_a_secret(configure, monkeypatch, tmp_path):
    def fail(*_):
        raise RuntimeError("the server said a-very-secret-value")

    configure(DIAL)
    turn_dial(tmp_path, work=1)
    monkeypatch.setenv("SOME_TOKEN", "a-very-secret-value")
    monkeypatch.setattr(order, "write_report", fail)
    context = Context.open()
    with pytest.raises(RuntimeError):
        order.run_night(context, run := plan_run(context, "smoke", ["dial"]))
    assert context.store.run(run.id).failure.startswith("It ended early: ")
    assert "the server said" in Path(".nightbench/store/reports/nights.html").read_text()
    assert "a-very-secret-value" not in stored_text()


def test_a_failed_delivery_is_kept_without_its_address_until_a_try_succeeds(webhook, tmp_path):
    context = Context.open()
    analyse(context, run := store_night(context.store, 0, {"a": 1}))
    webhook.status = 500
    with pytest.raises(NotDelivered):
        notify(context, write_report(context, run))
    assert "The webhook answered 500" in latest_summary(tmp_path)["undelivered"]
    assert "secret-hook" not in stored_text()

    again = write_report(context, run)
    assert "The webhook answered 500" in again.undelivered
    webhook.status = 200
    notify(context, again)
    assert latest_summary(tmp_path)["undelivered"] is None


def test_a_fault_of_the_store_does_not_hide_a_failed_delivery(webhook, monkeypatch):
    def refuse(*_):
        raise StoreError("The disk is full")

    context = Context.open()
    summary = write_report(context, store_night(context.store, 0, {"a": 1}))
    webhook.status = 500
    monkeypatch.setattr(type(context.store.objects), "write", refuse)
    with pytest.raises(NotDelivered, match="The webhook answered 500"):
        notify(context, summary)
