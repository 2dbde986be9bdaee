import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from nightbench.harness.deadline import Deadline
from nightbench.model.result import Table
from nightbench.suites.contract import Artifact, Selection
from nightbench.suites.kfp import concurrency
from nightbench.suites.kfp.settings import KfpSettings
from tests.suites.kfp.front import LIST_RUNS, RUNS_PAGE, first, forward, reply

WHOLE = "concurrent/list-runs"
JOB = {"selection": Selection(globs=("concurrent/*",))}


def level(clients):
    return f"{WHOLE}/clients-{clients}"


def test_it_is_off_by_default(measure):
    assert not measure(job=JOB).counts


@pytest.mark.parametrize("clients", [1, 4, 16])
def test_so_many_clients_call_at_once(measure, front, clients):
    """The server answers only when all of them are waiting."""
    everyone = threading.Barrier(clients, timeout=60)
    front.on(RUNS_PAGE, first(everyone.wait), after=1)
    outcome = measure(front.endpoint, concurrency=[clients], job=JOB)
    assert (outcome.said, outcome.counts) == ("", {level(clients): 4 * clients})


def test_a_server_that_serves_four_at_a_time_caps_the_throughput_and_the_rest_wait(measure, front):
    """Only bounds that a busy machine can't break."""
    service = 0.05
    with ThreadPoolExecutor(4) as servers:
        front.on(RUNS_PAGE, first(lambda: servers.submit(time.sleep, service).result()))
        outcome = measure(front.endpoint, concurrency=[16, 1, 4], job=JOB)
    throughput, latency = outcome.metric("throughput"), outcome.metric("latency")
    for clients in (1, 4, 16):
        calls, samples = throughput[level(clients)].value, latency[level(clients)].samples
        assert calls <= min(clients, 4) / service
        assert calls * sum(samples) / len(samples) <= clients  # Little's law
        assert min(samples) >= service
    assert outcome.metric("clients served")[WHOLE].value == 16
    assert outcome.metric("runs")[level(16)].value == 200
    assert [row[:2] for row in outcome.of(Table)[0].rows] == [("1", "4"), ("4", "16"), ("16", "64")]
    assert [each.content[:4] for each in outcome.of(Artifact) if each.file == "concurrency.png"] == [b"\x89PNG"]


@pytest.mark.parametrize(("status", "failures"), [(503, 3), (429, 1)])
def test_it_backs_off_when_the_server_starts_to_fail(measure, front, status, failures):
    front.on(RUNS_PAGE, reply(status), after=1 + 20)
    outcome = measure(front.endpoint, concurrency=[1, 4, 16], reads=20, job=JOB)
    assert (outcome.error, outcome.counts) == ("", {level(1): 20})
    assert outcome.omitted == {level(4): False, level(16): False}
    assert len(front.seen(RUNS_PAGE)) <= 1 + 20 + failures + 3  # the other clients' calls were under way
    assert outcome.metric("clients served")[WHOLE].value == 1
    assert "backed off at 4 clients" in outcome.said
    assert f"HTTP {status}" in outcome.said


def test_a_stray_failure_is_no_reason_to_back_off(measure, front):
    front.on(RUNS_PAGE, reply(503), after=2, times=1)
    outcome = measure(front.endpoint, concurrency=[1, 2], job=JOB)
    assert (outcome.counts, outcome.errors) == ({level(1): 3, level(2): 8}, {level(1): 0.25})


def test_a_list_that_fails_for_one_client_gets_no_more(measure, front):
    front.on(RUNS_PAGE, reply(504))
    outcome = measure(front.endpoint, concurrency=[4], job=JOB)
    assert (outcome.omitted, len(front.seen(RUNS_PAGE))) == ({WHOLE: False, level(4): False}, 2)


def test_a_login_that_expires_ends_the_run(measure, front):
    front.on(RUNS_PAGE, reply(401), after=2)
    assert f"stopped working during {level(2)}: HTTP 401" in measure(front.endpoint, concurrency=[2], job=JOB).error


def test_a_login_that_may_not_list_runs_lists_pipelines(measure, front):
    front.on(LIST_RUNS, reply(403))
    assert measure(front.endpoint, concurrency=[2], job=JOB).counts == {"concurrent/list-pipelines/clients-2": 8}


def test_a_level_is_bounded_in_calls_and_in_time(measure, monkeypatch):
    monkeypatch.setattr(concurrency, "MOST_CALLS", 10)
    assert measure(concurrency=[4], reads=1000, job=JOB).counts == {level(4): 10}
    monkeypatch.setattr(concurrency, "BRIEF_SECONDS_FOR_A_LEVEL", 0)
    assert measure(concurrency=[1], reads=1000, job=JOB).counts == {level(1): 1}


def test_the_suites_timeout_ends_it(measure, front):
    deadline = Deadline(600)
    front.on(RUNS_PAGE, first(lambda: object.__setattr__(deadline, "start", -1e9), forward), after=1)
    outcome = measure(front.endpoint, concurrency=[1, 4], job=JOB | {"deadline": deadline})
    assert (outcome.error[:9], len(front.seen(RUNS_PAGE))) == ("Timed out", 1 + 4)
    assert (outcome.counts, [row[0] for row in outcome.of(Table)[0].rows]) == ({level(1): 4}, ["1"])


def test_a_repeat_measures_only_its_own_level(measure):
    job = {"selection": Selection.of([(level(4), "latency")]), "brief": True}
    outcome = measure(concurrency=[1, 4, 16], reads=100, job=job)
    assert (outcome.counts, outcome.metric("clients served")) == ({level(4): 40}, {})


@pytest.mark.parametrize(
    ("levels", "cause"), [([0], "from 1 to 64"), ([1, 65], "from 1 to 64"), (range(1, 10), "at most 8")]
)
def test_too_many_clients_are_refused(levels, cause):
    with pytest.raises(ValidationError, match=cause):
        KfpSettings(concurrency=list(levels))
