"""The calls on the run's own pipelines, in order, each with the check of its reply."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count, cycle, islice
from typing import Any

from nightbench.model.errors import NightbenchError
from nightbench.suites.kfp import cleanup
from nightbench.suites.kfp.calls import PIPELINE_READS, Operation
from nightbench.suites.kfp.checks import echoes, lists
from nightbench.suites.kfp.dialects import Dialect, newest_page
from nightbench.suites.kfp.faults import CallFailed
from nightbench.suites.kfp.recorder import Recorder
from nightbench.suites.kfp.settings import KfpPlan
from nightbench.suites.kfp.transport import Check, PipelinePackage, Request

READS = PIPELINE_READS
NEED_VERSIONS = {
    Operation.UPLOAD_VERSION,
    Operation.GET_VERSION,
    Operation.LIST_VERSIONS,
    Operation.LIST_VERSIONS_PAGE,
    Operation.DELETE_VERSION,
}
BRIEF_READS = 10


@dataclass
class KfpWorkload:
    recorder: Recorder
    ledger: cleanup.Created
    prefix: str
    package: PipelinePackage
    package_url: str | None
    wanted: Collection[Operation]
    _numbers: Iterator[int] = field(default_factory=count)

    @property
    def dialect(self) -> Dialect:
        return self.recorder.server.dialect

    def run(self, plan: KfpPlan, brief: bool) -> Iterator[tuple[Operation, ...]]:
        """Yields operations as their last calls end, and () between calls. A brief run fills only one pipeline."""
        yield from (() for _ in self._pass(replace(plan, pipelines=1, versions=1, reads=1), filled=1))
        self.recorder.warming_up = False
        measured = replace(plan, reads=min(plan.reads, BRIEF_READS)) if brief else plan
        yield from self._pass(measured, filled=1 if brief else plan.pipelines)

    def _pass(self, plan: KfpPlan, filled: int) -> Iterator[tuple[Operation, ...]]:
        made: list[str] = []
        for _ in range(plan.pipelines):
            made += filter(None, [self._create_pipeline()])
            yield ()
        if not made and not self.recorder.warming_up:
            last = self.recorder.calls[-1]
            remedy = ". To measure with a viewer's login, set suites.kfp.read_only" if last.is_barred else ""
            raise NightbenchError(f"No pipeline could be created: {last.failure}{remedy}")
        yield (Operation.CREATE_PIPELINE,)
        slots = [pipeline for pipeline in made[:filled] for _ in range(plan.versions)]
        if NEED_VERSIONS.intersection(self.wanted):
            for pipeline in slots:
                self._upload_version(pipeline, plan.pause)
                yield ()
        yield (Operation.UPLOAD_VERSION,)
        yield from self._read(made[:filled], plan.reads)
        yield READS
        if self.package_url and Operation.IMPORT_VERSION in self.wanted:
            for pipeline in slots:
                self._import_version(pipeline, self.package_url, plan.pause)
                yield ()
        yield (Operation.IMPORT_VERSION,)
        for pipeline in made:
            yield from self._delete_versions(pipeline)
        yield (Operation.DELETE_VERSION,)
        for pipeline in made:
            self._delete_pipeline(pipeline)
            yield ()
        yield (Operation.DELETE_PIPELINE,)

    def _name(self) -> str:
        return f"{self.prefix}{next(self._numbers)}"

    def _create(self, operation: Operation, request: Request, name: str, key: str) -> dict[str, Any] | None:
        self.ledger.unanswered += 1
        reply = self.recorder.call(
            operation, request, lambda reply: isinstance(reply.get(key), str) and reply.get(self.dialect.name) == name
        )
        self.ledger.unanswered -= bool(reply)
        return reply

    def _create_pipeline(self) -> str | None:
        name, key = self._name(), self.dialect.pipeline_id
        reply = self._create(Operation.CREATE_PIPELINE, self.dialect.create_pipeline(name, self.package), name, key)
        if not reply:
            return None
        first_version = (reply.get("default_version") or {}).get("id")
        self.ledger.pipelines[reply[key]] = [first_version] if first_version else []
        return str(reply[key])

    def _create_version(self, operation: Operation, request: Request, name: str, pause: float) -> str | None:
        if self.recorder.gave_up(operation):
            return None
        if pause:
            self.recorder.wait(pause)
            with suppress(CallFailed):  # a proxy may have closed the idle connection
                self.recorder.server.check()
        reply = self._create(operation, request, name, self.dialect.version_id)
        return str(reply[self.dialect.version_id]) if reply else None

    def _upload_version(self, pipeline: str, pause: float) -> None:
        name = self._name()
        request = self.dialect.upload_version(pipeline, name, self.package)
        if version := self._create_version(Operation.UPLOAD_VERSION, request, name, pause):
            self.ledger.pipelines[pipeline].append(version)

    def _import_version(self, pipeline: str, url: str, pause: float) -> None:
        """Time creating a version from a URL, then delete it untimed, so that it changes no other operation's work."""
        name = self._name()
        request = self.dialect.import_version(pipeline, name, url)
        if version := self._create_version(Operation.IMPORT_VERSION, request, name, pause):
            self.recorder.wait(self.recorder.spacing)
            try:
                cleanup.delete(self.recorder.server, self.dialect.version("DELETE", pipeline, version))
            except CallFailed:
                self.ledger.pipelines[pipeline].append(version)

    def _read(self, pipelines: list[str], rounds: int) -> Iterator[tuple[()]]:
        """Time the reads in rotation, so that a brief slowdown of the server affects them equally."""
        for turn, pipeline in enumerate(islice(cycle(pipelines), rounds)):
            for operation, request, check in self._reads(pipeline, turn // len(pipelines)):
                if operation in self.wanted:
                    self.recorder.call(operation, request, check)
                    yield ()

    def _reads(self, pipeline: str, repeat: int) -> Iterator[tuple[Operation, Request, Check]]:
        api, versions = self.dialect, self.ledger.pipelines[pipeline]
        yield Operation.GET_PIPELINE, api.pipeline("GET", pipeline), echoes(api.pipeline_id, pipeline)
        has_any = lists("pipelines", api.pipeline_id, 1)
        yield Operation.LIST_PIPELINES, api.list_pipelines(), has_any
        yield Operation.LIST_PIPELINES_PAGE, newest_page(api.list_pipelines()), has_any
        if versions:
            version = versions[repeat % len(versions)]
            yield Operation.GET_VERSION, api.version("GET", pipeline, version), echoes(api.version_id, version)
            has_all = lists(api.versions, api.version_id, len(versions))
            yield Operation.LIST_VERSIONS, api.list_versions(pipeline), has_all
            yield Operation.LIST_VERSIONS_PAGE, newest_page(api.list_versions(pipeline)), has_all

    def _delete_versions(self, pipeline: str) -> Iterator[tuple[()]]:
        versions = self.ledger.pipelines[pipeline]
        for version in list(versions):
            if self._delete(Operation.DELETE_VERSION, self.dialect.version("DELETE", pipeline, version)):
                versions.remove(version)
            yield ()

    def _delete_pipeline(self, pipeline: str) -> None:
        """Time deleting a pipeline. Versions that earlier failures left are removed first, untimed."""
        if self.ledger.pipelines[pipeline] or self.ledger.unanswered:
            try:
                self.recorder.wait(self.recorder.spacing)
                cleanup.empty(self.recorder.server, pipeline)
            except CallFailed:
                return
        if self._delete(Operation.DELETE_PIPELINE, self.dialect.pipeline("DELETE", pipeline)):
            del self.ledger.pipelines[pipeline]

    def _delete(self, operation: Operation, request: Request) -> bool:
        return self.recorder.call(operation, request, lambda reply: reply == {}) is not None
