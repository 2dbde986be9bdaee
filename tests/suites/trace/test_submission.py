import pytest

from nightbench.model.connection import Connection
from nightbench.model.errors import InputError
from nightbench.store.access import S3Access
from nightbench.suites.trace.machine import Machine
from nightbench.suites.trace.nightly import SIZES
from nightbench.suites.trace.settings import TraceSettings
from nightbench.suites.trace.spark.conf import conf, s3_conf_and_environment
from nightbench.suites.trace.spark.submission import Master, find_master, spark_obstacle


@pytest.mark.parametrize(
    ("connection", "address", "local"),
    [
        (None, "local[*]", True),
        (Connection("local[2]"), "local[2]", True),
        (Connection("master.test", 7077), "spark://master.test:7077", False),
        (Connection("spark://local.test", 7077), "spark://local.test:7077", False),
        (Connection("yarn"), "yarn", False),
    ],
)
def test_the_master_is_the_connections_and_otherwise_local(connection, address, local):
    master = find_master(TraceSettings(), lambda _: connection)
    assert (master.address, master.is_local) == (address, local)


def test_the_settings_win_over_the_connection():
    connection = Connection("yarn", extra={"deploy-mode": "cluster", "queue": "q", "spark.a": 1, "spark.b.c": "x"})
    settings = TraceSettings(master="k8s://https://api.test", spark_conf={"spark": {"b": {"c": True}}})
    master = find_master(settings, {"spark_default": connection}.get)
    assert (master.address, master.deploy_mode) == ("k8s://https://api.test", "cluster")
    assert master.conf == {"spark.a": "1", "spark.b.c": "true"}


def test_standalone_in_cluster_mode_is_refused():
    with pytest.raises(InputError, match="client mode only"):
        find_master(TraceSettings(master="spark://master.test:7077", deploy_mode="cluster"), lambda _: None)


@pytest.mark.parametrize(("version", "obstacle"), [("1.8.0_402", "is Java 8"), ("11.0.2", "is Java 11"), ("21", None)])
def test_an_old_java_is_named(tmp_path, monkeypatch, version, obstacle):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/java").write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
    (tmp_path / "bin/java").chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert spark_obstacle().endswith(obstacle) if obstacle else spark_obstacle() is None


def test_s3_credentials_stay_out_of_the_conf():
    access = S3Access(endpoint="http://127.0.0.1:8333", access_key_id="the-id", secret_access_key="the-secret")
    conf, environment = s3_conf_and_environment(access)
    assert conf["spark.hadoop.fs.s3a.endpoint"] == "http://127.0.0.1:8333"
    assert "the-" not in str(conf)
    assert environment == {"AWS_ACCESS_KEY_ID": "the-id", "AWS_SECRET_ACCESS_KEY": "the-secret"}


@pytest.mark.parametrize(("preset", "is_optimised"), [("smoke", False), ("nightly", True)])
def test_only_a_tiny_job_goes_without_the_optimising_compiler(preset, is_optimised, tmp_path):
    found = conf(TraceSettings(), Master(), Machine.of(tmp_path, None), tmp_path, SIZES[preset].events, ())
    assert ("TieredStopAtLevel" not in found["spark.driver.defaultJavaOptions"]) == is_optimised
