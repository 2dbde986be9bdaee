"""A real Spark standalone cluster on loopback: a master and two workers."""

import os
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyspark
import requests

from tests.programs import free_ports, require, unavailable, wait_until


def s3a_jars():
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nightbench", "spark-jars")
    return folder if any(folder.glob("complete-*")) else unavailable("the jars for s3a are missing: run .ci/spark-jars")


@dataclass
class Standalone:
    address: str
    page: str

    def state(self):
        with requests.Session() as session:
            session.trust_env = False
            try:
                return session.get(f"{self.page}/json/", timeout=10).json()
            except requests.RequestException:
                return {}

    def running(self):
        return [each["name"] for each in self.state()["activeapps"]]


@contextmanager
def standalone(space):
    require("java")
    port, page, *worker_pages = free_ports(4)
    cluster = Standalone(f"spark://127.0.0.1:{port}", f"http://127.0.0.1:{page}")
    environment = {
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_DAEMON_JAVA_OPTS": "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1",
        # The workers have no credentials of their own: what they read with must come from the submitter.
        "AWS_ACCESS_KEY_ID": "",
        "AWS_SECRET_ACCESS_KEY": "",
    }
    with ExitStack() as running:

        def start(kind, *options):
            command = ["spark-class", f"org.apache.spark.deploy.{kind}", "--host", "127.0.0.1", *map(str, options)]
            running.enter_context(space.start(command, env=environment))

        start("master.Master", "--port", port, "--webui-port", page)
        wait_until(cluster.state, "Spark's master", pause=0.5)
        for worker_page in worker_pages:
            size = ["--cores", 1, "--memory", "1g", "--work-dir", space.subfolder("worker")]
            start("worker.Worker", *size, "--webui-port", worker_page, cluster.address)
        wait_until(lambda: cluster.state().get("aliveworkers") == 2, "Spark's workers", pause=0.5)
        yield cluster


def connection(cluster):
    quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    conf = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.sql.shuffle.partitions": "4",
        "spark.driver.extraJavaOptions": quick_start,
        "spark.executor.extraJavaOptions": quick_start,
        "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    return {"conn_type": "spark", "host": cluster.address, "extra": conf}
