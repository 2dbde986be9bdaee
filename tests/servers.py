"""Real servers on loopback: SeaweedFS for S3, PostgreSQL and SMTP."""

import email
import email.policy
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import boto3
from aiosmtpd.controller import Controller
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.programs import free_ports, require, wait_until

CREDENTIALS = {"AWS_ACCESS_KEY_ID": "nightbench-test", "AWS_SECRET_ACCESS_KEY": "s3-secret-of-the-tests"}


class SeaweedFS:
    def __init__(self, folder):
        self.folder = folder
        self.ports = dict(
            zip(("master", "volume", "filer", "s3"), zip(*[iter(free_ports(8))] * 2, strict=True), strict=True)
        )
        self.endpoint = f"http://127.0.0.1:{self.ports['s3'][0]}"
        self.client = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            aws_access_key_id=CREDENTIALS["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=CREDENTIALS["AWS_SECRET_ACCESS_KEY"],
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}),
        )

    def start(self):
        command = [require("weed"), "server", "-s3", f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0"]
        command += ["-master.volumeSizeLimitMB=64", "-volume.max=2000"]
        for part, (port, grpc) in self.ports.items():
            command += [f"-{part}.port={port}", f"-{part}.port.grpc={grpc}"]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                command, env=os.environ | CREDENTIALS, stdout=log, stderr=log, cwd=self.folder
            )
        wait_until(self._takes_writes, "SeaweedFS")

    def stop(self):
        self.process.kill()  # it can ignore SIGTERM for half a minute
        self.process.wait()

    def new_bucket(self):
        name = f"test-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return Bucket(name, f"s3://{name}", self.endpoint, self.client)

    def _takes_writes(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        try:
            return self.client.put_object(Bucket=self.new_bucket().name, Key="ready", Body=b"x" * 4096)
        except (BotoCoreError, ClientError):
            return None


@dataclass
class Bucket:
    name: str
    url: str
    endpoint: str
    client: object


@contextmanager
def seaweedfs(folder):
    server = SeaweedFS(folder)
    require("weed")
    try:
        server.start()
        yield server
    finally:
        server.stop()


@contextmanager
def postgresql():
    """Yields the SQLAlchemy address of an empty database."""
    programs = Path(require("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))).resolve().parent
    (port,) = free_ports(1)
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        data = f"{folder}/data"
        subprocess.run(
            [programs / "initdb", "-D", data, "-U", "airflow", "-A", "trust", "-E", "UTF8", "-N"], check=True, **quietly
        )
        options = ["-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", folder, "-F"]
        server = subprocess.Popen([programs / "postgres", *options], **quietly)
        try:
            ready = [programs / "pg_isready", "-h", "127.0.0.1", "-p", str(port)]
            wait_until(lambda: subprocess.run(ready, **quietly).returncode == 0, "PostgreSQL")
            yield f"postgresql+psycopg2://airflow@127.0.0.1:{port}/postgres"
        finally:
            server.send_signal(2)
            server.wait()


class Mailbox:
    def __init__(self):
        (self.port,) = free_ports(1)
        self.messages = []
        self.recipients = []

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"

    @property
    def settings(self):
        return (
            '[notify]\nto = ["team@example.org"]\nsmtp_host = "127.0.0.1"\n'
            f'smtp_port = {self.port}\nsmtp_security = "none"\n'
        )


@contextmanager
def smtp_server(**options):
    mailbox = Mailbox()
    controller = Controller(mailbox, hostname="127.0.0.1", port=mailbox.port, ready_timeout=60, **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
