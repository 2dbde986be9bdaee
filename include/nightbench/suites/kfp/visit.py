"""One visit to a server: delete leftovers, measure, and leave it as it was. With `read_only`, it only reads."""

import hashlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from nightbench.harness.locks import claimed_folder
from nightbench.model.document import digest
from nightbench.model.errors import InputError, NightbenchError, explain
from nightbench.model.measurement import Measurement, Parameters, Target
from nightbench.model.os_errors import explained
from nightbench.model.redaction import without_login
from nightbench.model.result import Note
from nightbench.model.units import count
from nightbench.suites.contract import Event, Job, Turn
from nightbench.suites.kfp import cleanup, ownership
from nightbench.suites.kfp.calls import PIPELINE_READS, RUN_READS, SKIP_COUNT, Operation
from nightbench.suites.kfp.concurrency import LoadTest
from nightbench.suites.kfp.faults import CallFailed
from nightbench.suites.kfp.inventory import Inventory
from nightbench.suites.kfp.reads import BRIEF_SECONDS_FOR_A_READ, SECONDS_FOR_A_READ, ReadWorkload
from nightbench.suites.kfp.recorder import Recorder
from nightbench.suites.kfp.results import CallResults
from nightbench.suites.kfp.server import Server
from nightbench.suites.kfp.settings import KfpSettings
from nightbench.suites.kfp.transport import PipelinePackage
from nightbench.suites.kfp.workload import BRIEF_READS, KfpWorkload

log = logging.getLogger(__name__)

MULTI_USER_SPACING = 0.25
"""Such a server checks five authorizations a second. Faster calls would measure that limit and nothing else."""
LARGEST_PACKAGE = 32 * 2**20


@dataclass(frozen=True)
class Visit:
    server: Server
    target: Target
    settings: KfpSettings
    job: Job

    @cached_property
    def wanted(self) -> list[Operation]:
        possible = [each for each in Operation if each != Operation.IMPORT_VERSION or self.settings.package_url]
        if self.settings.read_only:
            possible = [*PIPELINE_READS, *RUN_READS]
        if not self.server.dialect.has_skip_count:
            possible = [each for each in possible if each not in SKIP_COUNT]
        return [each for each in possible if self.job.selection.wants(each)]

    @cached_property
    def _own(self) -> list[Operation]:
        """The operations on pipelines that this run makes. The others read what the server holds."""
        return [] if self.settings.read_only else [each for each in self.wanted if each not in RUN_READS]

    @cached_property
    def package(self) -> PipelinePackage:
        if path := self.settings.package:
            with explained(f"The KFP package {path} can't be read"):
                if path.stat().st_size > LARGEST_PACKAGE:
                    raise InputError(f"The KFP package {path} is larger than the 32 MiB that a server takes")
                return PipelinePackage(path.name, path.read_bytes())
        if self.server.dialect.api == "v1beta1":
            return PipelinePackage("workflow.yaml", Path(__file__).with_name("workflow.yaml").read_bytes())
        from nightbench.suites.kfp.pipeline import compiled

        return PipelinePackage("pipeline.yaml", compiled())

    @property
    def spacing(self) -> float:
        usual = MULTI_USER_SPACING if self.server.health.multi_user else 0.0
        return usual if self.settings.spacing is None else self.settings.spacing

    def events(self) -> Iterator[Event]:
        """The lightest work goes first, so that queries that a heavy call leaves running can't slow it."""
        log.info("Measuring %s", self.target.name)
        recorder = Recorder(self.server, self.job.deadline, self.spacing)
        inventory = Inventory(recorder, self.job.memory, digest(self._place), self.settings.experiment_id)
        reader = ReadWorkload(inventory, self.settings.name_filter)
        results = CallResults(self.wanted, recorder.calls, partial(self._parameters, reader), self.target, self.job)
        try:
            if self._own:
                yield from self._write(recorder, results)
            yield from self._read(reader, results)
        except (Exception, KeyboardInterrupt) as error:
            yield from results.unfinished()
            if isinstance(error, NightbenchError):
                yield from results.tables_and_plots()
            raise
        yield from results.tables_and_plots()
        yield from LoadTest(reader, self.settings, self.job, self.target).events()

    def _read(self, reader: ReadWorkload, results: CallResults) -> Iterator[Event]:
        recorder, reads = reader.recorder, self.settings.plan(self.job.preset).reads
        bounds = reads, SECONDS_FOR_A_READ
        if self.job.brief:
            bounds = min(reads, BRIEF_READS), BRIEF_SECONDS_FOR_A_READ
        for _ in reader.run([each for each in self.wanted if each not in self._own], *bounds):
            if self.job.in_turns:
                yield Turn("calls", len(recorder.calls))
        yield from reader.inventory.to_remember
        yield from reader.omissions
        if barred := reader.barred:
            cause = recorder.of(barred[0])[0].failure
            yield Note(text=f"Skipped {', '.join(barred)}, which this login or server does not allow: {cause}")
        yield from results.finished(reader.reads)
        for operation in (*self._own, *reader.reads):
            if not self.job.brief and (size := reader.size(operation)):
                metric, rows = size
                yield Measurement(
                    benchmark=operation.value,
                    metric=metric,
                    samples=(rows,),
                    parameters=self._parameters(reader, operation),
                    target=self.target,
                )

    def _write(self, recorder: Recorder, results: CallResults) -> Iterator[Event]:
        # Claims are kept in the home folder, because they must outlast the workspace of a killed run.
        claims = self.job.workspace.home / "kfp" / digest(self._place)
        with claimed_folder(claims) as claim:
            expiry = int(time.time() + self.job.deadline.remaining + ownership.MARGIN)
            owner = ownership.Owner(self.job.deployment, claim.name, expiry)
            yield from self._delete_leftovers(owner, claims)
            yield from self._measure(recorder, results, owner)

    @property
    def _place(self) -> tuple[str, ...]:
        """What identifies the pipelines that one run can see. The API version is left out: both show the same ones."""
        endpoint = self.target.label or self.server.transport.access.endpoint
        return endpoint, self.server.dialect.namespace, self.job.deployment

    def _delete_leftovers(self, owner: ownership.Owner, claims: Path) -> Iterator[Note]:
        try:
            if deleted := cleanup.delete_leftovers(self.server, owner, claims):
                yield Note(text=f"Deleted {count(deleted, 'pipeline')} that an earlier run had left on the server.")
        except CallFailed as failure:
            yield Note(text=f"What earlier runs may have left on the server could not be deleted: {failure}")

    def _measure(self, recorder: Recorder, results: CallResults, owner: ownership.Owner) -> Iterator[Event]:
        created = cleanup.Created()
        workload = KfpWorkload(recorder, created, owner.prefix, self.package, self.settings.package_url, self._own)
        try:
            for finished in workload.run(self.settings.plan(self.job.preset), self.job.brief):
                if self.job.in_turns:
                    yield Turn("calls", len(recorder.calls))
                yield from results.finished(finished)
        except BaseException as error:
            if (left := self._clean_up(owner, created)) and isinstance(error, Exception):
                raise NightbenchError(f"{explain(error)}. {left}") from None
            raise
        if left := self._clean_up(owner, created):
            raise NightbenchError(left)

    def _clean_up(self, owner: ownership.Owner, created: cleanup.Created) -> str | None:
        """Delete this run's pipelines. Return a message for the user if some may be left."""

        def attempt() -> str | None:
            try:
                cleanup.clean_up(self.server, owner, created)
            except NightbenchError as failure:
                left = f"Pipelines named {owner.prefix}* may be left until the next run deletes them: {failure}"
                log.warning(left)
                return left
            return None

        try:
            return attempt()
        except KeyboardInterrupt:
            log.warning("Deleting this run's pipelines first; interrupt again to leave them to the next run")
            attempt()
            raise

    def _parameters(self, reader: ReadWorkload, operation: Operation) -> Parameters:
        if operation in reader.reads:
            return reader.reads[operation].parameters | ({"spacing": float(self.spacing)} if self.spacing else {})
        plan = self.settings.plan(self.job.preset)
        parameters: Parameters = {"pipelines": plan.pipelines, "versions": plan.versions}
        parameters |= {key: float(value) for key, value in (("pause", plan.pause), ("spacing", self.spacing)) if value}
        if self.settings.package:
            parameters["package"] = hashlib.sha256(self.package.content).hexdigest()[:12]
        if operation == Operation.IMPORT_VERSION:  # the query of a signed address is a secret
            parameters["url"] = without_login(self.settings.package_url or "").partition("?")[0]
        return parameters
