"""The SDK's benchmarks, with the real SDK."""

import json
import ssl
from pathlib import Path

import pytest
import trustme
import yaml
from pydantic import ValidationError

from nightbench.harness.contents import Contents
from nightbench.harness.deadline import Deadline
from nightbench.harness.subjects import Subjects
from nightbench.model.errors import InputError
from nightbench.model.measurement import Measurement
from nightbench.model.profile import Profile
from nightbench.model.result import Table
from nightbench.suites.contract import Selection
from nightbench.suites.kfp import SUITE
from nightbench.suites.kfp.settings import KfpSettings
from tests.suites.kfp.front import ANYTHING, forward, lose_reply, page, reply, serving

UPLOAD = r"POST /apis/v2beta1/pipelines/upload\?.*"
OWN = """
from kfp import compiler, dsl
from steps import echo

@dsl.pipeline(name="training")
def train(text: str = "ours"):
    echo(text=text)

compiler.Compiler().compile(train, "train.yaml")
"""
STEPS = """
from kfp import dsl

print("defined", file=open({log!r}, "a"))

@dsl.container_component
def echo(text: str):
    return dsl.ContainerSpec(image=open("image.txt").read(), command=["echo"], args=[text])
"""


@pytest.fixture
def sdk(shared_environments, space):
    return Subjects(space.home, space, Deadline(600)).prepare(["kfp"], ())


@pytest.fixture
def measure_sdk(measure, sdk):
    def run(endpoint=None, only="sdk/client/*", **settings):
        job = {"environment": sdk, "selection": Selection(globs=tuple(only.split())), "brief": True}
        return measure(endpoint, job, subject=("kfp",), **settings)

    return run


@pytest.fixture
def team(tmp_path):
    (folder := tmp_path / "team").mkdir()
    (folder / "flows.py").write_text(OWN)
    (folder / "steps.py").write_text(STEPS.format(log=str(tmp_path / "log")))
    (folder / "image.txt").write_text("busybox")
    return folder


def test_every_benchmark_runs_and_only_the_clients_are_labelled(measure_sdk, backend):
    outcome = measure_sdk(only="sdk/*")
    labels = {name: each.target.label for name, each in outcome.metric("time").items()}
    assert outcome.said == ""
    assert labels == {
        **dict.fromkeys(["sdk/import", "sdk/compile/small", "sdk/compile/200-tasks", "sdk/compile/nested"]),
        **dict.fromkeys(["sdk/client/upload", "sdk/client/get", "sdk/client/delete"], "stand-in"),
    }
    small, large, nested = (each.value for each in outcome.metric("package size").values())
    assert 1000 < small < nested < 50 * small < large
    assert outcome.counts == {}


def test_the_client_uses_our_login_and_none_of_the_users_defaults(measure_sdk, front, backend, tmp_path, monkeypatch):
    (context := tmp_path / "user/.config/kfp/context.json").parent.mkdir(parents=True)
    context.write_text(json.dumps({"namespace": "theirs", "client_authentication_cookie": "stale=1"}))
    (tmp_path / "token").write_text("ours\n")
    with serving(backend.endpoint) as other:
        variables = {"KF_PIPELINES_ENDPOINT": other.endpoint, "KF_PIPELINES_IAP_OAUTH2_CLIENT_ID": "asks-for-input"}
        for name, value in (variables | {"HOME": str(tmp_path / "user")}).items():
            monkeypatch.setenv(name, value)
        outcome = measure_sdk(front.endpoint, token_file=tmp_path / "token", namespace="team-a")
    assert (len(outcome.metric("time")), other.requests, backend.catalogue.items) == (3, [], {})
    logins = {(*each.get_all("Authorization"), each["Cookie"]) for each in front.seen(ANYTHING)}
    assert logins == {("Bearer ours", None)}
    assert front.seen(UPLOAD) == front.seen(UPLOAD + "namespace=team-a") != []


def test_the_client_trusts_the_configured_authority(measure_sdk, backend, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with serving(backend.endpoint, tls) as secure:
        outcome = measure_sdk(secure.endpoint, "sdk/client/get", ca_bundle=tmp_path / "ca.pem")
    assert (list(outcome.metric("time")), secure.seen(UPLOAD)[0]["Authorization"]) == (["sdk/client/get"], None)


def test_read_only_gets_the_servers_own_pipeline(measure_sdk, front, backend):
    assert "The server has no pipelines" in measure_sdk(front.endpoint, read_only=True).said
    theirs = backend.catalogue.add("theirs")
    outcome = measure_sdk(front.endpoint, read_only=True)
    assert list(outcome.metric("time")) == ["sdk/client/get"]
    assert front.seen(f"GET .*/{theirs.id}")
    assert front.seen(ANYTHING) == front.seen("GET .*")


@pytest.mark.parametrize(
    ("action", "is_failure", "said"),
    [
        (reply(200, "<html>Log in</html>"), True, "if it is a login page"),
        (reply(400, {"message": "no token like hunter22hunter22"}), True, "HTTP 400 Bad Request (no token like ***)"),
        (page(503, "Busy"), False, "HTTP 503 Service Unavailable (Busy)"),
        (lose_reply, False, "No reply came"),
    ],
)
def test_a_failed_upload_is_sent_once_and_leaves_nothing(measure_sdk, front, backend, action, is_failure, said):
    front.on(UPLOAD, action, after=1, times=1)
    outcome = measure_sdk(front.endpoint, "sdk/client/upload list-pipelines", token="hunter22hunter22")
    assert (outcome.omitted, list(outcome.counts)) == ({"sdk/client/upload": is_failure}, ["list-pipelines"])
    assert said in outcome.said
    assert (len(front.seen(UPLOAD)), backend.catalogue.items) == (2, {})


def test_a_redirect_is_not_followed(measure_sdk, front, backend):
    with serving(backend.endpoint) as other:
        front.on(UPLOAD, reply(307, Location=f"{other.endpoint}/apis/login?state=private"))
        outcome = measure_sdk(front.endpoint, "sdk/client/upload")
    assert f"a redirect to {other.endpoint}/apis/login: " in outcome.said
    assert (len(front.seen(UPLOAD)), other.requests) == (1, [])


def test_an_outage_or_the_old_api_costs_only_the_client(measure_sdk, front):
    only = "sdk/compile/small sdk/client/get"
    old = measure_sdk(front.endpoint, only, api="v1beta1")
    front.on(ANYTHING, page(503, "Down"))
    down = measure_sdk(front.endpoint, only)
    assert list(old.metric("time")) == list(down.metric("time")) == ["sdk/compile/small"]
    assert ("speaks only v2beta1" in old.said, "503" in down.error) == (True, True)


def test_a_teams_pipeline_is_defined_afresh_measured_and_uploaded(measure_sdk, front, team, tmp_path):
    bodies, files = [], set(team.iterdir())
    front.on(r"POST .*/upload.*", lambda exchange: (bodies.append(exchange.body), forward(exchange)))
    only = "sdk/compile/flows/train sdk/client/upload create-version/upload"
    outcome = measure_sdk(front.endpoint, only, pipeline=f"{team}/flows.py:train")
    timed = outcome.metric("time")["sdk/compile/flows/train"]
    assert (tmp_path / "log").read_text().count("defined") == len(timed.samples + timed.warmups) + 1
    packages = {each[each.index(b"# PIPELINE") : each.rindex(b"\r\n--")] for each in bodies}
    assert [yaml.safe_load(each)["pipelineInfo"]["name"] for each in packages] == ["training"]
    assert len(packages.pop()) == outcome.metric("package size")["sdk/compile/flows/train"].value
    uploads = [each for each in outcome.of(Measurement) if each.benchmark.endswith("upload")]
    assert {each.parameters["package"] for each in uploads} == {"flows.py:train"}
    assert set(team.iterdir()) == files


@pytest.mark.parametrize(
    ("function", "more", "said"),
    [
        ("tarin", "", "flows.py has no pipeline called tarin; it has echo, train"),
        ("train", "import kfp; kfp.Client()", "move that under `if __name__"),
        ("train", "import absent", "No module named 'absent'"),
    ],
)
def test_a_pipeline_that_will_not_compile_says_why(measure_sdk, make_job, sdk, team, function, more, said):
    (team / "flows.py").write_text(OWN + more)
    pipeline = f"{team}/flows.py:{function}"
    outcome = measure_sdk(None, "sdk/compile/flows/* create-version/upload", pipeline=pipeline)
    assert (outcome.omitted, said in outcome.said) == ({f"sdk/compile/flows/{function}": True}, True)
    assert "package" not in outcome.metric("latency")["create-version/upload"].parameters
    with pytest.raises(InputError, match="can't be compiled"):
        SUITE("kfp", KfpSettings(pipeline=pipeline)).diagnose(make_job(environment=sdk))


def test_an_edit_of_a_teams_module_is_a_change_of_the_benchmarks(team, make_job, sdk):
    suite = SUITE("kfp", KfpSettings(pipeline=f"{team}/flows.py:train"))
    job = make_job(environment=sdk, selection=Selection(globs=("sdk/compile/flows/*", "sdk/compile/small")))
    before = suite.benchmarks_version(), suite.footprints(job, Contents(sdk)).benchmarks
    (team / "steps.py").write_text((team / "steps.py").read_text().replace('"echo"', '"cat"'))
    after = suite.benchmarks_version(), suite.footprints(job, Contents(sdk)).benchmarks
    assert before[0] != after[0]
    assert [name for name in before[1] if before[1][name] != after[1][name]] == ["sdk/compile/flows/train"]


def test_the_import_is_profiled_in_its_own_process(make_job, sdk):
    job = make_job(environment=sdk, selection=Selection.of([("sdk/import", "time")]))
    (profile,) = (each for each in SUITE("kfp", KfpSettings()).profile(job) if isinstance(each, Profile))
    assert "kfp/__init__.py" in profile.folded()


@pytest.mark.parametrize("written", ["flows.py:train", " ./flows.py : train", "flows.py::train"])
def test_a_pipeline_is_found_from_the_settings_file(written):
    settings = KfpSettings.model_validate({"pipeline": written}, context={"folder": Path("/team")})
    assert settings.pipeline == "/team/flows.py:train"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"pipeline": "flows.py"}, "file.py:function"),
        ({"pipeline": "train.yaml"}, "goes in `package`"),
        ({"pipeline": "flows.py:train", "package": "train.yaml"}, "keep one of them"),
        ({"pipeline": "flows.py:train", "subject": []}, "needs the SDK"),
    ],
)
def test_an_unusable_pipeline_setting_is_refused(settings, said):
    with pytest.raises(ValidationError, match=said):
        KfpSettings(**settings)


def test_a_night_shows_the_figures_in_tables(measure, sdk):
    job = {"environment": sdk, "selection": Selection(globs=("sdk/import", "sdk/*/small", "sdk/client/get"))}
    own, client = measure(job=job, subject=("kfp",)).of(Table)
    assert (own.columns, [row[2][-1] for row in own.rows]) == (("benchmark", "time", "package size"), ["–", "B"])
    assert ("stand-in" in client.title, [row[0] for row in client.rows]) == (True, ["sdk/client/get"])
