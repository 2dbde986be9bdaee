"""The conf and the environment that the application is submitted with. The user's conf overrides any of it."""

import importlib.util
import math
import os
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from nightbench.harness.testbed import usable_cores
from nightbench.model.errors import InputError
from nightbench.store.access import S3Access
from nightbench.suites.trace.machine import Machine
from nightbench.suites.trace.settings import TraceSettings
from nightbench.suites.trace.spark.submission import Master, search_path

_EVENTS_A_PARTITION = 500_000
_FEW_EVENTS = 100_000
"""Such a job is over before the JIT's optimising compiler has paid for itself."""
_FEWEST_REMOTE_PARTITIONS = 16
_CONNECTORS = {"s3": "hadoop-aws", "gs": "gcs-connector"}

_ANYWHERE = {
    "spark.log.level": "WARN",
    "spark.yarn.maxAppAttempts": "1",
    "spark.sql.ansi.enabled": "true",
    # With pruning, a CSV row with too few or too many cells is not seen to be corrupt.
    "spark.sql.csv.parser.columnPruning.enabled": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.hadoop.parquet.page.verify-checksum.enabled": "true",
    # With fewer open files than slices, Spark sorts the rows before it writes them.
    "spark.sql.maxConcurrentOutputFileWriters": "256",
    # Each of these costs CPU and gives this job nothing.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.sql.json.enablePartialResults": "false",
    "spark.hadoop.parquet.enable.dictionary": "false",
    "spark.hadoop.parquet.column.statistics.enabled": "false",
    "spark.hadoop.parquet.size.statistics.enabled": "false",
}
# Hadoop 3.5's defaults are for a connector of its own, which PySpark lacks. Google's can't parse their "64m".
_GOOGLES_CONNECTOR = {
    "spark.hadoop.fs.gs.impl": "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem",
    "spark.hadoop.fs.gs.block.size": str(64 << 20),
    "spark.hadoop.fs.gs.outputstream.buffer.size": str(8 << 20),
    "spark.hadoop.fs.gs.auth.type": "UNAUTHENTICATED",
}
_JAVA_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+UseParallelGC",  # no pause matters here, and this collector spends the least CPU
    "-XX:+UseTransparentHugePages",
    # With the default thresholds, the JIT spends its time on Spark's start-up code instead of the row loops.
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=20000",
    "-XX:Tier4CompileThreshold=200000",
    "-XX:Tier4BackEdgeThreshold=400000",
)
_ON_THIS_MACHINE = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}


def has_connector(scheme: str, settings: TraceSettings, master: Master) -> bool:
    """Whether Spark can read addresses of this scheme itself. A remote cluster is assumed to have the connectors."""
    if scheme == "file" or not master.is_local:
        return True
    package = importlib.util.find_spec("pyspark")
    home = os.environ.get("SPARK_HOME") or (Path(package.origin).parent if package and package.origin else None)
    folders = filter(None, (settings.spark_jars, Path(home, "jars") if home else None))
    named = [*master.conf.values(), *(jar.name for folder in folders for jar in folder.glob("*.jar"))]
    return any(_CONNECTORS[scheme] in name for name in named)


def conf(
    settings: TraceSettings, master: Master, machine: Machine, stage: Path, events: int, schemes: Collection[str]
) -> dict[str, str]:
    fewest = math.ceil(usable_cores()) if master.is_local else _FEWEST_REMOTE_PARTITIONS
    values = _ANYWHERE | {"spark.sql.shuffle.partitions": str(max(fewest, math.ceil(events / _EVENTS_A_PARTITION)))}
    if master.is_local:
        java_options = *_JAVA_OPTIONS, *(["-XX:TieredStopAtLevel=1"] if events < _FEW_EVENTS else [])
        values |= _ON_THIS_MACHINE | {"spark.driver.defaultJavaOptions": " ".join(java_options)}
        values |= {"spark.driver.memory": f"{machine.memory >> 20}m", "spark.local.dir": str(stage / "spill")}
    if settings.spark_jars:
        if not any(settings.spark_jars.glob("*.jar")):
            raise InputError(f"suites.trace.spark_jars: there is no jar in {settings.spark_jars}")
        values |= {f"spark.{side}.extraClassPath": f"{settings.spark_jars}/*" for side in ("driver", "executor")}
    if "gs" in schemes:
        values |= _GOOGLES_CONNECTOR
        values["spark.hadoop.fs.gs.storage.root.url"] = f"{settings.gs_endpoint.rstrip('/')}/"
    return values


def environment(master: Master, python: Path = Path(sys.executable), java_home: Path | None = None) -> dict[str, str]:
    """`python` is the interpreter whose PySpark runs."""
    values = {"PATH": search_path(python)} | ({"JAVA_HOME": str(java_home)} if java_home else {})
    if python != Path(sys.executable):
        values |= {"SPARK_HOME": _spark_home(python), "PYTHONPATH": ""}
    if master.deploy_mode == "client":
        values["PYSPARK_DRIVER_PYTHON"] = str(python)
    return values | ({"SPARK_LOCAL_IP": "127.0.0.1"} if master.is_local else {})


def _spark_home(python: Path) -> str:
    """That interpreter's PySpark. An inherited SPARK_HOME would run another Spark, and an empty one none."""
    asking = "import importlib.util as u; print(*u.find_spec('pyspark').submodule_search_locations)"
    answer = subprocess.run([python, "-I", "-c", asking], env={}, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise InputError(f"{python} has no PySpark: add pyspark to suites.trace.subject")
    return answer.stdout.strip()


def s3_conf_and_environment(access: S3Access) -> tuple[dict[str, str], dict[str, str]]:
    """The s3a conf and AWS_ variables for the endpoint and login that boto3 found. Spark passes them to executors."""
    from nightbench.store.s3 import session

    found = session(access)
    meta = found.client("s3", endpoint_url=access.endpoint).meta
    values = {"spark.hadoop.fs.s3a.endpoint.region": found.region_name} if found.region_name else {}
    if not meta.endpoint_url.endswith(".amazonaws.com"):
        values = {
            "spark.hadoop.fs.s3a.endpoint": meta.endpoint_url,
            "spark.hadoop.fs.s3a.endpoint.region": meta.region_name or "us-east-1",
            "spark.hadoop.fs.s3a.path.style.access": "true",
        }
    credentials = found.get_credentials()
    # A role's credentials expire within the hour, so s3a is left to fetch its own.
    if credentials is None or hasattr(credentials, "refresh_needed"):
        return values, {}
    variables = {
        "AWS_ACCESS_KEY_ID": credentials.access_key,
        "AWS_SECRET_ACCESS_KEY": credentials.secret_key,
        "AWS_SESSION_TOKEN": credentials.token,
    }
    return values, {name: value for name, value in variables.items() if value}
