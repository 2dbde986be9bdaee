import base64
import socket
from pathlib import Path

import pytest
from pydantic import ValidationError

from nightbench.model.connection import Connection, no_connections
from nightbench.model.errors import InputError
from nightbench.model.measurement import Measurement
from nightbench.suites.kfp.access import Access, find_access
from nightbench.suites.kfp.settings import KfpSettings
from tests.suites.kfp.front import ANYTHING, CREATE_PIPELINE, DELETE_PIPELINE, first, reply


def access(connection=None, **settings):
    name = {"connection": "kfp"} if connection else {}
    return find_access(KfpSettings(**name, **settings), {"kfp": connection}.get)


@pytest.mark.parametrize(
    "written",
    [
        "https://kfp.example.org/pipeline",
        "https://KFP.example.org:443/pipeline/",
        "https://kfp.example.org/pipeline/?ns=team#/runs",
        "https://kfp.example.org/pipeline/apis/v2beta1/healthz",
    ],
)
def test_a_server_has_one_name(written):
    assert KfpSettings(endpoint=written).endpoint == "https://kfp.example.org/pipeline"


@pytest.mark.parametrize("written", ["kfp.example.org", "ftp://kfp", "http://", "http://kfp:port", "https://me:pw@kfp"])
def test_unusable_endpoints_are_refused(written):
    with pytest.raises(ValidationError, match="address"):
        KfpSettings(endpoint=written)


@pytest.mark.parametrize("secret", [{"token": "abc"}, {"cookie": "a=b"}, {"proxy": "http://me:pw@proxy:3128"}])
def test_secrets_are_refused_in_the_file(secret, tmp_path):
    with pytest.raises(ValidationError, match="in the environment"):
        KfpSettings.model_validate(secret, context={"folder": tmp_path})


def test_a_connection_fills_in_what_the_settings_leave():
    extra = {"namespace": "team-a", "cookie": "session=1", "proxy": "http://proxy:3128"}
    connection = Connection(host="kfp.example.org/pipeline", port=8443, password="theirs", extra=extra)
    expected = Access(
        "https://kfp.example.org:8443/pipeline", "team-b", "theirs", None, "session=1", None, extra["proxy"]
    )
    assert access(connection, namespace="team-b") == expected
    assert access(connection, token="ours").token == "ours"
    assert access(connection, token_file="/token").token == ""
    assert access(Connection(host="ml-pipeline", scheme="http", port=8888)).endpoint == "http://ml-pipeline:8888"


def test_a_broken_connection_never_becomes_the_stand_in():
    with pytest.raises(InputError, match="no Airflow connection 'kfp'"):
        find_access(KfpSettings(connection="kfp"), no_connections)
    with pytest.raises(InputError, match="host or proxy of the connection"):
        access(Connection(password="token"))


def test_the_usual_variables_count(monkeypatch):
    monkeypatch.setenv("KF_PIPELINES_SA_TOKEN_PATH", "/run/token")
    monkeypatch.setenv("HTTPS_PROXY", "proxy:3128")
    monkeypatch.setenv("NO_PROXY", ".inside")
    found = access(endpoint="https://kfp.example.org")
    assert (found.token_file, found.proxy) == (Path("/run/token"), "http://proxy:3128")
    assert access(endpoint="https://kfp.inside").proxy == ""


def test_the_home_folder_and_a_kubeconfig_are_not_read(measure, front, tmp_path, monkeypatch):
    files = {
        ".kube/config": f"clusters: [{{name: c, cluster: {{server: '{front.endpoint}'}}}}]",
        ".config/kfp/context.json": '{"namespace": "from-home"}',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / ".kube/config"))
    assert (measure().of(Measurement)[0].target.label, front.requests) == ("stand-in", [])
    assert measure(front.endpoint).counts
    assert not front.seen(".*from-home.*")


def test_a_token_file_is_read_again_as_it_rotates(measure, front, tmp_path):
    file = tmp_path / "token"
    file.write_text("first-token\n")
    front.on(CREATE_PIPELINE, first(lambda: file.write_text("second-token\r\n")))
    measure(front.endpoint, token_file=file)
    assert front.seen(CREATE_PIPELINE)[0]["Authorization"] == "Bearer first-token"
    assert front.seen(DELETE_PIPELINE)[-1]["Authorization"] == "Bearer second-token"


def test_a_cookie_and_a_token_are_sent_but_never_repeated(measure, front):
    front.on(ANYTHING, reply(400, "Bad headers: Bearer long-token, long-cookie"))
    error = measure(front.endpoint, token="long-token", cookie="a=1; authservice_session=long-cookie").error
    assert front.seen(ANYTHING)[0]["Cookie"] == "a=1; authservice_session=long-cookie"
    assert "Bad headers: Bearer ***, ***" in error


def test_calls_go_through_the_proxy_with_its_login(measure, front):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        unreachable = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert measure(unreachable, proxy=front.endpoint.replace("//", "//me:p%40ss@")).counts["get-version"] == 4
        assert "the proxy can't be used" in measure(front.endpoint, proxy=unreachable).error
    assert front.seen(ANYTHING)[0]["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"token": "half\nand-half"}, "holds a line break"),
        ({"token_file": "absent"}, "can't be read"),
        ({"token_file": "blank"}, "is empty"),
        ({"ca_bundle": "absent"}, "No such file"),
        ({"ca_bundle": "blank"}, "no PEM certificate"),
    ],
)
def test_unusable_credentials_are_named(measure, front, tmp_path, settings, cause):
    (tmp_path / "blank").write_text("\n")
    error = measure(front.endpoint, **settings).error
    assert cause in error
    assert "and-half" not in error
