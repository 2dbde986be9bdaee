import io
import logging
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from nightbench.cli import main
from nightbench.harness.deadline import Deadline
from nightbench.harness.environment import inspect
from nightbench.harness.processes import MARKER, workspace
from nightbench.settings.context import Context
from nightbench.suites.contract import Job
from tests import servers
from tests.package_index import PackageIndex
from tests.programs import without_root

FIRST = ("orchestration/", "experiments/", "night/")


def pytest_collection_modifyitems(items):
    """The longest tests start first, so that no core waits for one of them at the end."""
    items.sort(key=lambda item: not item.nodeid.removeprefix("tests/").startswith(FIRST))


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's settings or credentials, or asks a cloud's metadata address for any."""
    for name in os.environ:
        if name.startswith(("NIGHTBENCH_", "AWS_", "AIRFLOW", "PYTEST_XDIST")) and not name.startswith(
            (MARKER, "NIGHTBENCH_TEST_")
        ):
            monkeypatch.delenv(name)
    variables = {
        "NIGHTBENCH_HOST_LOCK": tmp_path / "host.lock",
        "AIRFLOW_HOME": tmp_path / "airflow",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_CONFIG_FILE": os.devnull,
        "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin, beside the other test process
        "UV_PYTHON_DOWNLOADS": "never",
        "NO_GCE_CHECK": "true",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def configure(tmp_path):
    def write(text):
        (tmp_path / "nightbench.toml").write_text(text)
        return tmp_path / "nightbench.toml"

    return write


@pytest.fixture
def context():
    """Opened before the test's body; after `configure`, call Context.open() instead."""
    return Context.open()


@pytest.fixture
def cli():
    """The command line, in this process."""

    def run(*arguments, input=""):  # noqa: A002
        given = io.TextIOWrapper(io.BytesIO(input.encode()))
        out, errors = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        logger = logging.getLogger("nightbench")
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as exited:  # noqa: PT012
            for name, value in {
                "argv": ["nightbench", *map(str, arguments)],
                "stdin": given,
                "stdout": out,
                "stderr": errors,
            }.items():
                patch.setattr(sys, name, value)
            for name in ("handlers", "propagate", "level"):
                patch.setattr(logger, name, getattr(logger, name))
            main()
        printed = (each.buffer.getvalue().decode().replace("\r\n", "\n") for each in (out, errors))
        return subprocess.CompletedProcess(arguments, exited.value.code or 0, *printed)

    return run


@pytest.fixture
def cli_process():
    """The command line in a process of its own, with the options of subprocess.run."""

    def run(*arguments, timeout=900, rootless=False, **options):
        command = [*(without_root() if rootless else []), sys.executable, "-m", "nightbench", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)

    return run


@pytest.fixture
def shared_environments(tmp_path, tmp_path_factory):
    """Subjects that hold NumPy take seconds to build, so all tests and test processes keep them in one folder."""
    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if base.name.startswith("popen-") else base) / "environments"
    shared.mkdir(exist_ok=True)
    for home in (tmp_path / ".nightbench", tmp_path / "home"):
        home.mkdir(exist_ok=True)
        (home / "environments").symlink_to(shared)


@pytest.fixture(scope="session")
def own_environment(tmp_path_factory):
    with workspace(tmp_path_factory.mktemp("inventory")) as space:
        return inspect(Path(sys.executable), space)


@pytest.fixture
def space(tmp_path):
    with workspace(tmp_path / "home") as opened:
        yield opened


@pytest.fixture
def make_job(own_environment, space):
    def make(**fields):
        defaults = {"preset": "smoke", "environment": own_environment, "workspace": space, "deadline": Deadline(600)}
        return Job(**defaults | fields)

    return make


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    with servers.seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as server:
        yield server


@pytest.fixture
def s3(seaweedfs, monkeypatch):
    variables = {**servers.CREDENTIALS, "AWS_ENDPOINT_URL": seaweedfs.endpoint, "AWS_DEFAULT_REGION": "us-east-1"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return seaweedfs.new_bucket()


@pytest.fixture
def mailbox():
    with servers.smtp_server() as server:
        yield server


@pytest.fixture
def served_index(tmp_path, monkeypatch):
    """The only package index that uv knows."""
    with PackageIndex(tmp_path / "wheels") as index:
        for name in [each for each in os.environ if each.startswith(("UV_INDEX", "UV_EXTRA_INDEX"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{index.server_port}/simple")
        threading.Thread(target=index.serve_forever, daemon=True).start()
        yield index
        index.shutdown()


@pytest.fixture
def page():
    """A browser's, whose scripts must raise no error."""
    from tests.browser import open_page

    with open_page() as (opened, errors):
        yield opened
    assert errors == []


@pytest.fixture
def scheduler():
    from tests.scheduler import running_airflow

    return running_airflow


@pytest.fixture
def webhook(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append((self.path, self.rfile.read(int(self.headers["Content-Length"] or 0))))
            self.send_response(server.status)
            self.send_header("Location", "/login")
            self.end_headers()

        do_GET = do_POST  # noqa: N815

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("NIGHTBENCH_NOTIFY__WEBHOOK_URL", f"{server.url}/secret-hook")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
