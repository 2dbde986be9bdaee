import socket
import ssl

import pytest
import trustme

from nightbench.model.measurement import Measurement
from nightbench.model.result import Omission
from nightbench.suites.contract import Selection
from tests.suites.kfp.front import (
    ANYTHING,
    CREATE_PIPELINE,
    GET_PIPELINE,
    GET_VERSION,
    HEALTH,
    LIST_PIPELINES,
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
