"""The trace job on Spark: prepare, submit, collect."""

import json
import logging
import math
import re
import sys
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote

from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import PROXIES, Workspace
from nightbench.model.document import digest
from nightbench.model.errors import InputError, NightbenchError, NotStored, StoreError, TimedOut
from nightbench.store.locations import open_objects
from nightbench.store.objects import Objects
from nightbench.suites.trace import resuming
from nightbench.suites.trace.duckdb.judging import find_fault
from nightbench.suites.trace.input.files import Files
from nightbench.suites.trace.input.layouts import Source
from nightbench.suites.trace.machine import Machine, announce
from nightbench.suites.trace.plan import TracePlan
from nightbench.suites.trace.progress import SECONDS_BETWEEN_LINES, Progress, has_display
from nightbench.suites.trace.settings import TraceSettings
from nightbench.suites.trace.spark import conf as spark_conf
from nightbench.suites.trace.spark import request as spark_request
from nightbench.suites.trace.spark.kubernetes import driver_pod_conf
from nightbench.suites.trace.spark.submission import Master, Submission, Submit
from nightbench.suites.trace.timing import Rounds

log = logging.getLogger(__name__)

_STAGED_BYTES_AN_EVENT = 42
_SHUFFLED_BYTES_AN_EVENT = 60
_COPIES_AT_ONCE = 4
_REQUEST, _REPLY = "request.json", "reply.json"
_FOR_THE_CLUSTER = ("HADOOP_*", "KRB5*", "KUBE*", "SPARK_*")


def _hadoop_address(address: str) -> str:
    return f"file://{address}" if address.startswith("/") else re.sub(r"^s3://", "s3a://", address)


def _misleads_hadoop(source: Source) -> bool:
    """Whether Hadoop would misread the file: it expands globs, skips hidden files, and detects gzip by name alone."""
    file = source.file
    if re.search(r"[*?\[\]{}\\:]", file.address.rpartition("://")[2]) or file.name.startswith((".", "_")):
        return True
    return source.layout.format != "parquet" and source.layout.gzipped != file.name.endswith(".gz")


@dataclass(frozen=True)
class Spark:
    settings: TraceSettings
    master: Master
    files: Files
    machine: Machine
    workspace: Workspace
    deadline: Deadline
    submit: Submit
    python: Path = Path(sys.executable)

    def run(self, plan: TracePlan, rounds: int = 1, resumable: bool = True) -> Rounds:
        with self.machine.stage(f"{plan.question.cluster}-spark") as stage, self._exchange() as exchange:
            threads = self.machine.threads if resumable and self.master.is_local else 0
            slices = spark_request.slice_count(plan, threads)
            whole = digest(resuming.CODE, plan.question.fingerprint(plan.shards), slices)
            kept = [stage / f"{whole}-{name}.json" for name in ("survey", *range(slices)) if slices > 1]
            addresses, described = self._prepare(plan, stage, threads, kept)
            request = spark_request.request(plan.question, described, rounds, [str(path) for path in kept])
            exchange.write(_REQUEST, json.dumps(request).encode())
            try:
                self.submit(self._submission(plan, stage, exchange, addresses, slices, resumable and has_display()))
            except TimedOut:
                raise
            except NightbenchError:
                with suppress(NotStored):
                    self._explain(plan, addresses, json.loads(exchange.read(_REPLY)).get("error", ""))
                raise
            # On Kubernetes, spark-submit succeeds whatever became of the driver.
            try:
                reply = json.loads(exchange.read(_REPLY))
            except NotStored:
                raise NightbenchError("Spark's driver ended without a result: see its log on the cluster") from None
            if "error" in reply:
                self._explain(plan, addresses, reply["error"])
            return Rounds.model_validate(reply)

    def _prepare(
        self, plan: TracePlan, stage: Path, threads: int, kept: Sequence[Path]
    ) -> tuple[dict[str, str], list[dict[str, object]]]:
        """Make the input readable by Spark. Return each file's address for it, and the description of each batch."""
        batches, slices = list(spark_request.batches(plan, threads)), spark_request.slice_count(plan, threads)
        staged = {
            each: stage / each.name(plan.question, slices)
            for each in batches
            if spark_request.is_staged(each.layout, plan, threads)
        }
        done = [batch for batch, path in staged.items() if resuming.is_intact(path)]
        local_paths = self._local_paths(plan, stage)
        intact = filter(resuming.is_intact, [*local_paths.values(), *kept])
        resuming.keep_sealed(stage, [*(staged[batch] for batch in done), *intact])
        if self.master.is_local:
            unread = [each for batch in staged if batch not in done for each in batch.sources]
            spill = sum(each.events for each in unread) * _STAGED_BYTES_AN_EVENT
            spill += sum(each.file.size for each, path in local_paths.items() if _is_remote(each) and not path.exists())
            announce(plan, stage, spill + plan.events // slices * _SHUFFLED_BYTES_AN_EVENT)
        else:
            log.info("Cluster %s: reading %s on %s", plan.question.cluster, plan.extent, self.master.address)
        if done:
            log.info("Resuming: an earlier try read %d of %d batches", len(done), len(staged))
        if summed := sum(path.exists() for path in kept[1:]):
            log.info("Resuming: an earlier try summed %d of %d slices", summed, slices)
        self._fetch(local_paths)
        addresses = {
            each.file.address: _hadoop_address(str(local_paths.get(each, each.file.address))) for each in plan.sources
        }
        return addresses, [
            spark_request.describe(each, addresses, _hadoop_address(str(staged[each])) if each in staged else None)
            for each in batches
        ]

    def _local_paths(self, plan: TracePlan, stage: Path) -> dict[Source, Path]:
        """The path of a local link or copy for each file that Spark can't read where it is."""
        schemes = {source.file.scheme for source in plan.sources}
        readable = {scheme for scheme in schemes if spark_conf.has_connector(scheme, self.settings, self.master)}
        hard = [each for each in plan.sources if each.file.scheme not in readable or _misleads_hadoop(each)]
        if hard and not self.master.is_local:
            raise InputError(
                f"Spark would misread {hard[0].file.address}: rename it, so that it ends in .gz only if it is gzipped, "
                "does not start with . or _, and holds none of * ? [ ] { } \\ :"
            )
        return {each: stage / (digest(vars(each.file), length=20) + ".gz" * each.layout.gzipped) for each in hard}

    def _fetch(self, local_paths: dict[Source, Path]) -> None:
        missing = {source: path for source, path in local_paths.items() if not path.exists()}
        pool = ThreadPoolExecutor(_COPIES_AT_ONCE)

        def fetch(source: Source, path: Path) -> None:
            self.deadline.check()
            if _is_remote(source):
                self.files.copy(source.file, path)
                resuming.seal(path)
            else:
                path.symlink_to(source.file.address)

        with Progress("Fetched", "file", len(local_paths), len(local_paths) - len(missing)) as progress:
            try:
                for _ in pool.map(fetch, missing.keys(), missing.values()):
                    progress.advance()
            finally:
                pool.shutdown(cancel_futures=True)

    @contextmanager
    def _exchange(self) -> Iterator[Objects]:
        """The location of the request and reply files. In client mode the driver runs here, so it can be a folder."""
        shared = self.settings.spark_exchange
        if not shared and self.master.deploy_mode == "cluster":
            raise InputError(
                "In cluster mode the driver runs elsewhere, and must hand its result back: "
                "set suites.trace.spark_exchange to an s3:// prefix that both sides can write"
            )
        folder = f"{shared.rstrip('/')}/{uuid.uuid4().hex}" if shared else str(self.workspace.subfolder("exchange"))
        exchange = open_objects(folder, self.files.s3)
        try:
            yield exchange
        finally:
            with suppress(StoreError):
                exchange.delete([entry.key for entry in exchange.entries()])

    def _submission(
        self, plan: TracePlan, stage: Path, exchange: Objects, addresses: dict[str, str], slices: int, is_shown: bool
    ) -> Submission:
        folder = _hadoop_address(exchange.location)
        schemes = {address.partition(":")[0] for address in (folder, *addresses.values())}
        conf = spark_conf.conf(self.settings, self.master, self.machine, stage, plan.events // slices, schemes)
        environment = spark_conf.environment(self.master, self.python, self.settings.java_home)
        passed = [*PROXIES, *(self.settings.pass_env or ()), *(() if self.master.is_local else _FOR_THE_CLUSTER)]
        credentials: dict[str, str] = {}
        if "s3a" in schemes:
            passed.append("AWS_*")
            more_conf, credentials = spark_conf.s3_conf_and_environment(self.files.s3)
            conf, environment = conf | more_conf, environment | credentials
        if self.master.is_kubernetes and self.master.deploy_mode == "cluster":
            conf |= driver_pod_conf(self.settings, self.master, folder, credentials)
            if jars := self.settings.spark_jars:  # spark-submit itself uploads the application
                environment["SPARK_DIST_CLASSPATH"] = f"{jars}/*"
        master = replace(self.master, conf={**conf, **self.master.conf})
        name = f"nightbench-trace-{plan.question.cluster}"
        arguments = folder, str(math.ceil(self.deadline.remaining)), str(1 if is_shown else SECONDS_BETWEEN_LINES)
        return Submission(name, master, arguments, environment, self.workspace, self.deadline, tuple(passed))

    def _explain(self, plan: TracePlan, addresses: dict[str, str], error: str) -> NoReturn:
        """Raise the cause of a failed job. If Spark names a file, DuckDB reads it again to find the bad line."""
        said = error + unquote(error)
        for source in plan.sources:
            if addresses[source.file.address].partition("://")[2] in said:
                find_fault(source, self.files, plan.question.skip_bad_rows)
        causes = re.findall(r"^(?:Caused by)?: (.*)$", error, re.MULTILINE)
        cause = (causes[-1] if causes else error.strip().partition("\n")[0])[:600]
        if "ClassNotFoundException" in error or "UnsupportedFileSystemException" in error:
            cause += ". Spark lacks the connector for this kind of address: see `spark_jars` in docs/suites/trace.md"
        if "OutOfMemoryError" in error:
            cause += ". Give Spark more memory"
        raise NightbenchError(f"The Spark job failed: {cause}") from None


def _is_remote(source: Source) -> bool:
    return source.file.scheme != "file"
