import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from nightbench.harness.deadline import Deadline
from nightbench.suites.kfp.ownership import Owner
from tests.suites.kfp.front import (
    CREATE_PIPELINE,
    DELETE_PIPELINE,
    DELETE_VERSION,
    FIND_PIPELINES,
    GET_PIPELINE,
    UPLOAD_VERSION,
    first,
    hang,
    lose_reply,
    page,
    reply,
)

TOKEN = "sesame-0123456789"


def names(backend):
    return sorted(each.name for each in backend.catalogue.items.values())


def pipeline_name(deployment, expires_in, number=0):
    return f"{Owner(deployment, 'ab' * 8, int(time.time() + expires_in)).prefix}{number}"


@pytest.mark.parametrize("api", ["v2beta1", "v1beta1"])
@pytest.mark.parametrize(
    ("call", "operation"), [(CREATE_PIPELINE, "create-pipeline"), (UPLOAD_VERSION, "create-version/upload")]
)
def test_a_create_whose_reply_was_lost_is_deleted_too(measure, front, backend, call, operation, api):
    front.on(call, lose_reply, after=1, times=1)
    outcome = measure(front.endpoint, api=api)
    assert (outcome.error, list(outcome.errors), names(backend)) == ("", [operation], [])


def test_a_failed_delete_is_made_good_untimed(measure, front, backend):
    front.on(DELETE_VERSION, page(503, "busy"), after=1, times=1)
    outcome = measure(front.endpoint)
    assert (outcome.errors, outcome.counts["delete-version"], names(backend)) == ({"delete-version": 0.25}, 3, [])


def test_a_timeout_leaves_nothing_even_when_lists_fail(measure, front, backend):
    deadline = Deadline(600)
    front.on(FIND_PIPELINES, page(504, "timeout"))
    front.on(GET_PIPELINE, first(lambda: object.__setattr__(deadline, "start", -1e9)), after=1)
    outcome = measure(front.endpoint, job={"deadline": deadline})
    assert (outcome.error[:9], names(backend)) == ("Timed out", [])


def test_what_will_not_go_is_reported_and_swept_next_time(measure, front, backend):
    front.on(DELETE_PIPELINE, reply(500, {"message": "lock wait timeout"}))
    assert "may be left until the next run deletes them: HTTP 500" in measure(front.endpoint).error
    assert len(names(backend)) == 3
    front.rules.clear()
    assert "Deleted 3 pipelines" in measure(front.endpoint).said
    assert names(backend) == []


@pytest.mark.parametrize("api", ["v2beta1", "v1beta1"])
def test_leftovers_on_several_pages_go_and_all_else_stays(measure, backend, api):
    kept = [
        "training",
        "nightbench-ours-notes",
        f"copy of {pipeline_name('ours', -60)}",
        f"{pipeline_name('ours', -60)} (keep)",
        pipeline_name("theirs", -60),
        pipeline_name("ours", +600),  # a run on another host
    ]
    for name in kept:
        backend.catalogue.add(name)
    for number in range(230):
        leftover = backend.catalogue.add(pipeline_name("ours", -60, number))
    for number in range(230):
        backend.catalogue.add(f"version-{number}", leftover.id)
    assert "Deleted 230 pipelines" in measure(backend.endpoint, api=api, job={"deployment": "ours"}).said
    assert names(backend) == sorted(kept)


def test_a_run_that_is_still_going_keeps_its_pipelines(measure, front, backend):
    meanwhile = []
    front.on(GET_PIPELINE, first(lambda: meanwhile.append(measure(front.endpoint))), after=1, times=1)
    outer = measure(front.endpoint)
    assert (outer.said, outer.errors, meanwhile[0].said, names(backend)) == ("", {}, "", [])
    assert meanwhile[0].counts == outer.counts


@pytest.fixture
def stalled_run(front, backend, configure, monkeypatch, tmp_path):
    """`nightbench run kfp`, held in an upload that the server has carried out."""
    backend.catalogue.add("version", backend.catalogue.add("training").id)
    configure(f'[suites.kfp]\nendpoint = "{front.endpoint}"\n')
    monkeypatch.setenv("NIGHTBENCH_SUITES__KFP__TOKEN", TOKEN)
    reached = threading.Event()

    def stall(exchange):
        exchange.ask_backend()
        reached.set()
        hang(exchange)

    @contextmanager
    def start():
        front.on(UPLOAD_VERSION, stall, after=5, times=1)
        command = [sys.executable, "-m", "nightbench", "run", "kfp", "--preset", "smoke"]
        with (tmp_path / "run.log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
            try:
                assert reached.wait(120), (tmp_path / "run.log").read_text()
                assert len(names(backend)) > 10
                yield process
                process.wait(120)
            finally:
                process.kill()

    return start


def test_sigterm_leaves_nothing(stalled_run, backend):
    with stalled_run() as process:
        process.send_signal(signal.SIGTERM)
    assert names(backend) == ["training", "version"]


def test_the_run_after_a_kill_restores_the_server_and_no_token_is_kept(stalled_run, front, backend, cli, tmp_path):
    with stalled_run() as process:
        process.kill()
    assert len(names(backend)) > 10
    front.on(GET_PIPELINE, reply(500, f"upstream choked on Authorization: Bearer {TOKEN}"), after=2, times=1)
    again = cli("run", "kfp", "--preset", "smoke")
    assert again.returncode == 0, again.stderr
    assert names(backend) == ["training", "version"]
    assert front.seen(GET_PIPELINE)[0]["Authorization"] == f"Bearer {TOKEN}"
    everything = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"upstream choked" in everything
    assert TOKEN.encode() not in everything + (again.stdout + again.stderr).encode()
