import logging
import os
import threading

import pytest

from nightbench.harness import giving_way
from nightbench.harness.locks import host_lock, try_lock
from nightbench.model.connection import Connection
from nightbench.model.errors import InputError, NightbenchError
from nightbench.operations import backfill
from nightbench.settings.context import Context
from nightbench.suites.trace import definition
from nightbench.suites.trace.duckdb import engine
from nightbench.suites.trace.machine import Machine
from tests.programs import require
from tests.suites.trace.google import cloud_storage
from tests.suites.trace.reference import ONE_TASK, ONE_TASKS_TOTALS, parquet, write


@pytest.fixture
def events(configure, tmp_path):
    configure('[clusters]\na = "trace"\n')
    return write(tmp_path / "trace/events.json", ONE_TASK)


def test_a_cluster_runs_again_only_for_new_input_a_new_definition_or_force(events, monkeypatch):
    context = Context.open()

    def skipped(**options):
        return backfill.backfill_cluster(context, "a", engine="duckdb", **options).skipped

    assert [skipped(), skipped(), skipped(force=True)] == [False, True, False]
    write(events, ONE_TASK[1:])
    assert [skipped(), skipped()] == [False, True]
    monkeypatch.setattr(definition, "VERSION", 2)
    assert [skipped(), skipped()] == [False, True]
    context.store.objects.write(backfill.result_key("a"), b"{damaged")
    assert not skipped()


def test_a_to_h_are_googles_buckets_unless_the_settings_say_otherwise(configure, tmp_path):
    with cloud_storage() as google:
        google.buckets["clusterdata_2019_h"] = {"instance_events-000000000000.parquet.gz": parquet(ONE_TASK)}
        configure(f'[clusters]\na = "mine"\n[suites.trace]\ngs_endpoint = "{google.endpoint}"\n')
        context = Context.open()
        assert backfill.backfill_cluster(context, "h", engine="duckdb").usage.by_last_ending == ONE_TASKS_TOTALS
    assert backfill.known_clusters(context.settings)["a"] == str(tmp_path / "mine")
    with pytest.raises(InputError, match="did you mean 'synthetic-1'"):
        backfill.check_clusters(context.settings, ["synthetic1"])


@pytest.mark.parametrize(("master", "here"), [("local[2]", True), ("spark://127.0.0.1:1", False)])
def test_only_a_local_master_holds_the_hosts_lock(events, master, here):
    require("java")
    context = Context.open(connections=lambda _: Connection(master))

    def submit(submission):
        descriptor = os.open(context.settings.host_lock, os.O_RDONLY | os.O_CREAT)
        held = not try_lock(descriptor)
        os.close(descriptor)
        raise NightbenchError(f"{submission.master.address} {held}")

    with pytest.raises(NightbenchError) as stopped:
        backfill.backfill_cluster(context, "a", submit=submit)
    assert str(stopped.value) == f"{master} {here}"
    assert backfill.runs_here(context, "a") == here
    assert backfill.runs_here(context, "synthetic-1")


def test_in_cluster_mode_the_result_needs_a_place_that_both_sides_reach(events):
    require("java")
    context = Context.open(connections=lambda _: Connection("yarn", extra={"deploy-mode": "cluster"}))
    with pytest.raises(InputError, match="spark_exchange"):
        backfill.backfill_cluster(context, "a", submit=pytest.fail)


def test_it_gives_way_to_timed_work_and_then_goes_on_by_itself(configure, tmp_path, monkeypatch, caplog):
    configure('[clusters]\na = "trace"\n')
    for number, event in enumerate(ONE_TASK):
        write(tmp_path / f"trace/instance_events-{number:05d}.json", [event])
    caplog.set_level(logging.INFO, "nightbench")
    monkeypatch.setattr(Machine, "threads", 1)
    monkeypatch.setattr(giving_way, "LOOK_EVERY", 0.05)
    monkeypatch.setattr(giving_way, "IDLE_FOR", 0.5)
    context, happened, judge = Context.open(), [], engine.judge

    def timed_work():
        with host_lock(context.settings.host_lock):
            happened.append("timed work")

    def endless_at_first(source, *arguments):
        happened.append(source.file.name[-6])
        if happened == ["0", "1"]:
            threading.Thread(target=timed_work).start()
            while True:
                yield from judge(source, *arguments)
        yield from judge(source, *arguments)

    monkeypatch.setattr(engine, "judge", endless_at_first)
    assert backfill.backfill_cluster(context, "a", engine="duckdb").usage.by_last_ending == ONE_TASKS_TOTALS
    assert happened == ["0", "1", "timed work", "1", "2"]
    assert "Giving way" in caplog.text
