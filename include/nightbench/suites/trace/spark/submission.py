"""Where Spark runs, and one call of spark-submit."""

import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import Workspace, printable
from nightbench.model.connection import Connection, Connections
from nightbench.model.errors import InputError, NightbenchError
from nightbench.suites.trace.progress import open_display
from nightbench.suites.trace.settings import TraceSettings

log = logging.getLogger(__name__)

LOCAL = "local[*]"
OLDEST_JAVA = 17
APPLICATION = Path(__file__).with_name("app.py")


@dataclass(frozen=True)
class Master:
    address: str = LOCAL
    deploy_mode: str = "client"
    conf: Mapping[str, str] = field(default_factory=dict, repr=False)
    conn_id: str = "spark_default"
    """The connection in which Airflow's hook finds other options, such as a queue, a namespace or a keytab."""

    @property
    def is_local(self) -> bool:
        return self.address == "local" or self.address.startswith("local[")

    @property
    def is_kubernetes(self) -> bool:
        return self.address.startswith("k8s://")


def find_master(settings: TraceSettings, connections: Connections) -> Master:
    """The master from the settings, else the connection, else this machine. Airflow's hook would default to YARN."""
    connection = connections(settings.conn_id) or Connection()
    extra = connection.extra
    master = Master(
        settings.master or _address(connection) or LOCAL,
        settings.deploy_mode or extra.get("deploy-mode") or "client",
        {key: str(value) for key, value in extra.items() if key.startswith("spark.")} | settings.spark_conf,
        settings.conn_id,
    )
    if master.deploy_mode == "cluster" and (master.is_local or master.address.startswith("spark://")):
        raise InputError(f"{master.address} runs Python applications in client mode only: change the deploy mode")
    return master


def _address(connection: Connection) -> str | None:
    host = connection.host
    if not host or not connection.port:
        return host
    return f"{host}:{connection.port}" if "://" in host else f"{connection.kind or 'spark'}://{host}:{connection.port}"


def search_path(python: Path = Path(sys.executable)) -> str:
    """PATH with the interpreter's folder first: pip puts spark-submit there, and it may not be activated."""
    return f"{python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"


def spark_obstacle(python: Path = Path(sys.executable), java_home: Path | None = None) -> str | None:
    """The reason why Spark can't run here, or None if it can."""
    if not shutil.which("spark-submit", path=search_path(python)):
        return "there is no spark-submit (install nightbench[spark])"
    return java_obstacle(java_home)


def java_obstacle(java_home: Path | None = None) -> str | None:
    home = java_home or os.environ.get("JAVA_HOME")
    java = str(Path(home, "bin", "java")) if home else "java"
    try:
        said = subprocess.run([java, "-version"], capture_output=True, text=True, timeout=60, check=False).stderr
    except (OSError, subprocess.TimeoutExpired):
        said = ""
    version = re.search(r'version "(?:1\.)?(\d+)', said)
    if version and int(version[1]) >= OLDEST_JAVA:
        return None
    place = f"in {java_home or 'JAVA_HOME'}"
    found = f"{java} is Java {version[1]}" if version else f"there is none {place if home else 'on PATH'}"
    return f"Spark needs Java {OLDEST_JAVA} or newer, and {found}"


@dataclass(frozen=True)
class Submission:
    name: str
    master: Master
    arguments: tuple[str, ...]
    environment: Mapping[str, str] = field(repr=False)
    """Added to spark-submit's. Credentials travel here, so that no command line or log shows them."""
    workspace: Workspace
    deadline: Deadline
    pass_env: tuple[str, ...] = ()
    """Globs of the submitter's secret variables that spark-submit gets."""


Submit = Callable[[Submission], None]
"""Runs the application to its end. On failure it raises, and leaves none of its processes running."""


def spark_submit(submission: Submission) -> None:
    master = submission.master
    conf = [word for key, value in master.conf.items() for word in ("--conf", f"{key}={value}")]
    command = ["spark-submit", "--master", master.address, "--deploy-mode", master.deploy_mode, *conf]
    command += ["--name", submission.name, str(APPLICATION), *submission.arguments]
    output = submission.workspace.subfolder("spark") / "output"
    with (
        submission.workspace.start(
            command, env=submission.environment, log=output, grace=10, pass_env=submission.pass_env
        ) as child,
        output.open(errors="replace") as lines,
        open_display() as display,
    ):
        while child.process.poll() is None:
            submission.deadline.check()
            for line in lines:
                if display and (said := re.match(r"nightbench: (.*?(\d+)% done.*)", line)):
                    display.show(int(said[2]) / 100, said[1])
                elif line.startswith("nightbench: ") or "has not accepted any resources" in line:
                    log.info("Spark: %s", line.removeprefix("nightbench: ").strip())
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(0.5)
        if child.process.returncode:
            raise failure(printable(child.output())) or child.failure("spark-submit")


def failure(output: str) -> NightbenchError | None:
    """An error that quotes the first error line in Spark's output, or None. The last lines are only a stack trace."""
    cause = re.search(r"^(?!\s+at ).*(?:Exception|Error|ERROR)\b.*$", output, re.MULTILINE)
    return NightbenchError(f"spark-submit failed: {cause[0].strip()[:500]}") if cause else None
