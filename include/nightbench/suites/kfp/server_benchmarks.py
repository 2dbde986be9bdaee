"""Runs the benchmarks of a server's API, and leaves it as it was. With `read_only`, they only read."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from nightbench.model.errors import NightbenchError
from nightbench.model.measurement import Measurement, Parameters, Target
from nightbench.model.redaction import without_login
from nightbench.model.result import Note
from nightbench.suites.contract import Event, Job, Turn
from nightbench.suites.kfp.calls import PIPELINE_READS, RUN_READS, SKIP_COUNT, Operation
from nightbench.suites.kfp.concurrency import LoadTest
from nightbench.suites.kfp.inventory import Inventory
from nightbench.suites.kfp.measured_server import MeasuredServer
from nightbench.suites.kfp.own_pipelines import own_pipelines, place_of
from nightbench.suites.kfp.reads import BRIEF_SECONDS_FOR_A_READ, SECONDS_FOR_A_READ, ReadWorkload
from nightbench.suites.kfp.recorder import Recorder
from nightbench.suites.kfp.results import CallResults
from nightbench.suites.kfp.settings import KfpSettings
from nightbench.suites.kfp.workload import BRIEF_READS, KfpWorkload

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServerBenchmarks:
    measured: MeasuredServer
    job: Job

    @property
    def settings(self) -> KfpSettings:
        return self.measured.settings

    @property
    def target(self) -> Target:
        return self.measured.target

    @cached_property
    def wanted(self) -> list[Operation]:
        possible = [each for each in Operation if each != Operation.IMPORT_VERSION or self.settings.package_url]
        if self.settings.read_only:
            possible = [*PIPELINE_READS, *RUN_READS]
        if not self.measured.server.dialect.has_skip_count:
            possible = [each for each in possible if each not in SKIP_COUNT]
        return [each for each in possible if self.job.selection.wants(each)]

    @cached_property
    def _own(self) -> list[Operation]:
        """The operations on pipelines that this run makes. The others read what the server holds."""
        return [] if self.settings.read_only else [each for each in self.wanted if each not in RUN_READS]

    def events(self) -> Iterator[Event]:
        """The lightest work goes first, so that queries that a heavy call leaves running can't slow it."""
        log.info("Measuring %s", self.target.name)
        recorder = Recorder(self.measured.server, self.job.deadline, self.measured.spacing)
        inventory = Inventory(recorder, self.job.memory, place_of(self.measured, self.job), self.settings.experiment_id)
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
        with own_pipelines(self.measured, self.job) as own:
            yield from own.notes
            package, url = self.measured.package, self.settings.package_url
            workload = KfpWorkload(recorder, own.created, own.prefix, package, url, self._own)
            for finished in workload.run(self.settings.plan(self.job.preset), self.job.brief):
                if self.job.in_turns:
                    yield Turn("calls", len(recorder.calls))
                yield from results.finished(finished)

    def _parameters(self, reader: ReadWorkload, operation: Operation) -> Parameters:
        spacing = self.measured.spacing
        if operation in reader.reads:
            return reader.reads[operation].parameters | ({"spacing": float(spacing)} if spacing else {})
        plan = self.settings.plan(self.job.preset)
        parameters: Parameters = {"pipelines": plan.pipelines, "versions": plan.versions}
        parameters |= {key: float(value) for key, value in (("pause", plan.pause), ("spacing", spacing)) if value}
        parameters |= self.measured.package_parameters
        if operation == Operation.IMPORT_VERSION:  # the query of a signed address is a secret
            parameters["url"] = without_login(self.settings.package_url or "").partition("?")[0]
        return parameters
