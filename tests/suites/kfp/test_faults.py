import socket
import ssl

import pytest
import trustme

from nightbench.harness.deadline import Deadline
from nightbench.model.measurement import Measurement
from nightbench.model.result import Omission, Table
from nightbench.suites.contract import Artifact, Selection
from nightbench.suites.kfp import SUITE
from nightbench.suites.kfp.recorder import Recorder
from nightbench.suites.kfp.settings import KfpSettings
from tests.suites.kfp.front import (
    ANYTHING,
    CREATE_PIPELINE,
    DELETE_VERSION,
    GET_PIPELINE,
    GET_VERSION,
    HEALTH,
    LIST_PIPELINES,
    RUNS_PAGE,
    UPLOAD_VERSION,
    cut_short,
    drop,
    first,
    hang,
    page,
    reply,
    serving,
    trickle,
)

LOGIN_FAULTS = {
    "redirect": (reply(302, Location="/dex/auth?state=hush"), "a redirect to /dex/auth: if that is a login page"),
    "401": (page(401, "Authorization Required"), "HTTP 401 Unauthorized (Authorization Required): the login is"),
}
PASSING_FAULTS = {
    "503": (page(503, "no healthy upstream"), "HTTP 503 Service Unavailable (no healthy upstream): the API server is"),
    "504": (page(504, "504 Gateway Time-out"), "a proxy gave up waiting for the API server"),
    "database": (reply(500, {"code": 13, "message": "Error 1040: Too many connections"}), "Too many connections"),
    "login page": (page(200, "Sign in"), "not the API's JSON (Sign in): if that is a login page"),
    "dropped": (drop, "the connection was dropped"),
    "cut short": (cut_short, "the connection was dropped"),
    "hang": (hang, "no reply came within 2 s"),
    "trickle": (trickle, "no reply came within 2 s"),
}
WRONG_REPLIES = {
    "empty": (reply(200, {}), "not what was asked for"),
    "another's": (reply(200, {"pipeline_id": "other"}), "not what was asked for"),
    "error inside": (reply(200, {"error": {"message": "bad spec"}}), "carries an error (bad spec)"),
}


def cases(table):
    return pytest.mark.parametrize(("fault", "cause"), table.values(), ids=table)


@cases(LOGIN_FAULTS | PASSING_FAULTS)
def test_a_server_that_is_unusable_from_the_start(measure, front, fault, cause):
    front.on(ANYTHING, fault)
    outcome = measure(front.endpoint, call_timeout=2)
    assert outcome.error.startswith(f"KFP at {front.endpoint} can't be used: ")
    assert cause in outcome.error
    assert "<" not in outcome.error
    assert not outcome.of(Measurement)


@cases(PASSING_FAULTS | WRONG_REPLIES)
def test_a_failed_call_is_sent_once_and_is_no_sample(measure, front, backend, fault, cause):
    front.on(GET_PIPELINE, fault, after=2, times=1)
    outcome = measure(front.endpoint, call_timeout=2)
    assert (outcome.error, outcome.counts["get-pipeline"], outcome.errors) == ("", 3, {"get-pipeline": 0.25})
    assert len(front.seen(GET_PIPELINE)) == 1 + 4
    assert cause in outcome.said
    assert backend.catalogue.items == {}


@cases(LOGIN_FAULTS)
def test_a_login_that_expires_ends_the_run_and_keeps_what_was_measured(measure, front, fault, cause):
    front.on(UPLOAD_VERSION, first(lambda: front.on(ANYTHING, fault), then=fault), after=2)
    outcome = measure(front.endpoint)
    assert outcome.counts == {"create-pipeline": 2}
    assert "stopped working during create-version/upload" in outcome.error
    assert cause in outcome.error
    assert "may be left until the next run deletes them" in outcome.error
    assert "hush" not in outcome.error


@pytest.mark.parametrize("fault", [drop, reply(401)], ids=["outage", "login"])
@pytest.mark.parametrize(
    ("pattern", "operation", "others"),
    [
        (UPLOAD_VERSION, "create-version/upload", {"create-pipeline": 2}),
        (GET_PIPELINE, "get-pipeline", {"get-version": 3, "list-versions": 3}),
        (DELETE_VERSION, "delete-version", {"get-version": 4}),
        (RUNS_PAGE, "list-runs", {"get-run": 3, "delete-pipeline": 2}),
    ],
)
def test_an_outage_keeps_the_samples_so_far_and_is_in_no_error_rate(measure, front, fault, pattern, operation, others):
    front.on(pattern, first(lambda: front.on(ANYTHING, fault), then=fault), after=1 + 3)
    outcome = measure(front.endpoint)
    assert f"stopped working during {operation}" in outcome.error
    assert outcome.counts.items() >= {operation: 3, **others}.items()
    assert outcome.errors == {}
    assert operation in outcome.said.partition("fewer calls than usual")[2]
    assert len({each.identity for each in outcome.of(Measurement)}) == len(outcome.of(Measurement))
    assert {row[0] for row in outcome.of(Table)[0].rows} == outcome.counts.keys()
    (log,) = outcome.of(Artifact)
    assert log.content.decode().splitlines()[-1].split(",")[1:4] == [operation, "false", ""]


def test_a_run_that_stores_nothing_prints_what_it_measured_before_an_outage(configure, cli, front):
    configure(f'[suites.kfp]\nendpoint = "{front.endpoint}"')
    front.on(RUNS_PAGE, reply(401), after=1 + 3)
    ran = cli("run", "kfp", "--no-store", "--only", "list-runs")
    assert (ran.returncode, "latency" in ran.stdout) == (1, True)
    assert "stopped working during list-runs" in ran.stderr


def test_reads_that_the_suites_timeout_ends_join_their_usual_series(measure, front):
    usual, deadline = measure(front.endpoint).metric("latency"), Deadline(600)
    front.on(RUNS_PAGE, first(lambda: object.__setattr__(deadline, "start", -1e9)), after=3)
    outcome = measure(front.endpoint, job={"deadline": deadline})
    assert (outcome.error[:9], outcome.counts["list-runs"], outcome.counts["get-run"]) == ("Timed out", 3, 2)
    assert {each.identity for each in outcome.metric("latency").values()} == {each.identity for each in usual.values()}


def test_an_interrupt_keeps_the_samples_so_far_and_draws_nothing(make_job, monkeypatch):
    def wait(recorder, seconds):
        if len(recorder.calls) == 1 + 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Recorder, "wait", wait)
    events = []
    with pytest.raises(KeyboardInterrupt):
        events += SUITE("kfp", KfpSettings()).measure(make_job(selection=Selection(globs=("list-runs",))))
    assert [len(each.samples) for each in events if isinstance(each, Measurement) and each.warmups] == [3]
    assert not [each for each in events if isinstance(each, Artifact)]


def test_an_operation_that_always_fails_is_given_up_alone(measure, front):
    front.on(GET_VERSION, page(504, "timeout"))
    outcome = measure(front.endpoint, reads=50)
    assert "get-version" not in outcome.counts
    assert (outcome.counts["list-versions"], outcome.errors) == (50, {"get-version": 1})
    assert [(each.benchmark, each.failed) for each in outcome.of(Omission)] == [("get-version", True)]
    assert len(front.seen(GET_VERSION)) == 5


def test_a_list_that_lacks_what_was_made_is_a_failure(measure, front):
    front.on(LIST_PIPELINES, reply(200, {}))
    assert measure(front.endpoint).errors == {"list-pipelines": 1}


def test_a_role_that_may_not_create_measures_nothing(measure, front):
    front.on(CREATE_PIPELINE, reply(403, {"message": "not authorized"}))
    outcome = measure(front.endpoint)
    assert outcome.error.startswith("No pipeline could be created: HTTP 403 Forbidden (not authorized)")
    assert outcome.error.endswith("set suites.kfp.read_only")
    assert not outcome.of(Measurement)


def test_a_dead_backend_behind_the_ui_proxy(measure, front):
    def die():
        front.on(HEALTH, reply(200, {"apiServerReady": False, "frontendTagName": "2.5.0"}))
        front.on(ANYTHING, reply(500, "Error occurred while trying to proxy"))

    front.on(GET_PIPELINE, first(die, then=drop), after=1, times=1)
    during, before = measure(front.endpoint), measure(front.endpoint)
    assert "during get-pipeline: the UI proxy answers, but the API server behind it is down" in during.error
    assert list(during.counts) == ["create-pipeline", "create-version/upload"]
    assert "the API server behind it is down" in before.error
    assert not before.events


def test_a_closed_port(measure):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "the connection was refused" in measure(f"http://127.0.0.1:{closed.getsockname()[1]}").error


@pytest.mark.parametrize(
    ("answer", "cause"), [(page(404, "Not Found"), "ends in /pipeline"), (reply(200, {"up": 1}), "is not that of")]
)
def test_some_other_server(measure, front, answer, cause):
    front.on(ANYTHING, answer)
    assert cause in measure(front.endpoint).error


def test_certificates(measure, backend, front, tmp_path):
    authority, bundle = trustme.CA(), tmp_path / "ca.pem"
    authority.cert_pem.write_to_path(bundle)
    job = {"selection": Selection(globs=("create-pipeline",))}

    def through(name, **settings):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(tls)
        with serving(backend.endpoint, tls) as secure:
            return measure(secure.endpoint, job=job, **settings)

    untrusted = through("127.0.0.1")
    assert "its certificate is not trusted (unable to get local issuer certificate)" in untrusted.error
    assert not untrusted.events
    assert "mismatch" in through("another.example.org", ca_bundle=bundle).error
    assert through("127.0.0.1", ca_bundle=bundle).counts == {"create-pipeline": 2}
    assert "write http://" in measure(front.endpoint.replace("http:", "https:")).error
