"""What the server holds: how large its tables are, and which rows to read. Nothing here is timed.

The rows are the oldest ones, so that one night reads the same as the last.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from nightbench.model.history import dated, undated
from nightbench.suites.contract import Remember
from nightbench.suites.kfp.checks import echoes, is_run, lists
from nightbench.suites.kfp.dialects import Dialect, Resource
from nightbench.suites.kfp.faults import CallFailed
from nightbench.suites.kfp.recorder import Recorder
from nightbench.suites.kfp.server import listed
from nightbench.suites.kfp.transport import Check, Request

_TRIES = 3


class NothingToRead(Exception):
    """The server has no row for an operation to read, or would not say which it has."""

    def __init__(self, reason: str, *, failed: bool = False) -> None:
        super().__init__(reason)
        self.failed = failed
        """As in `Omission`."""


@dataclass(frozen=True)
class FirstRows:
    ids: list[str]
    total: int
    """The rows on all pages."""


@dataclass
class Inventory:
    recorder: Recorder
    memory: Mapping[str, str]
    place: str
    """Names the server and namespace in `memory`."""
    experiment_id: str | None = None
    to_remember: list[Remember] = field(default_factory=list)
    _pages: dict[str, FirstRows | CallFailed] = field(default_factory=dict)

    @property
    def dialect(self) -> Dialect:
        return self.recorder.server.dialect

    def table(self, resource: Resource, experiment: str = "") -> FirstRows:
        return self._first(self.dialect.oldest(resource, experiment), resource.kind, resource.key, resource.path)

    def versions(self, pipeline: str) -> FirstRows:
        api = self.dialect
        return self._first(api.list_versions(pipeline), api.versions, api.version_id, "versions")

    def pipelines(self) -> list[str]:
        if found := self.table(self.dialect.pipelines).ids:
            return found
        raise NothingToRead("the server has no pipelines")

    def pipeline_with_versions(self) -> str:
        for pipeline in self.pipelines():
            if self.versions(pipeline).ids:
                return pipeline
        raise NothingToRead("none of the oldest pipelines has a version")

    def experiment(self) -> str:
        api, table = self.dialect, self.dialect.experiments
        if self.experiment_id:
            return self.experiment_id
        if found := self._first(api.oldest_experiments_in_use(), table.kind, table.key, table.path).ids:
            return found[0]
        raise NothingToRead("the server has no experiments")

    def check_experiment(self) -> None:
        """A server answers for an unknown experiment with an empty list of runs, which would pass for a fast one."""
        if chosen := self.experiment_id:
            table = self.dialect.experiments
            try:
                self._ask(self.dialect.get(table, chosen), echoes(table.key, chosen))
            except CallFailed as failure:
                if failure.status in (400, 404):
                    raise NothingToRead(
                        f"suites.kfp.experiment_id names no experiment: {failure}", failed=True
                    ) from None

    def runs(self) -> list[str]:
        """Runs that can be opened. If they can't be listed tonight, those of the last night that could."""
        name = f"runs of {self.place}"
        known = next((ids.split() for key, ids in self.memory.items() if undated(key) == name), [])
        try:
            candidates = self.table(self.dialect.runs).ids
        except NothingToRead:
            if found := list(self._openable(known)):
                return found
            raise
        if not (found := list(self._openable(candidates))):
            raise NothingToRead("none of the oldest runs can be opened" if candidates else "the server has no runs")
        if found != known:
            self.to_remember.append(Remember(dated(name, datetime.now(UTC)), " ".join(found)))
        return found

    def _openable(self, runs: list[str]) -> Iterator[str]:
        """A run whose workflow was never reported is listed, but a get answers 404. A damaged one carries an error."""
        for at, run in enumerate(runs):
            try:
                self._ask(self.dialect.get(self.dialect.runs, run), is_run(self.dialect, run))
            except CallFailed as failure:
                if failure.status in (200, 404):
                    continue
                yield from runs[at:]  # the fault is not this run's, so the timed calls are to show it
                return
            yield run

    def _first(self, request: Request, kind: str, key: str, what: str) -> FirstRows:
        """The first page. It is asked for once, also if that fails."""
        if (name := repr(request)) not in self._pages:
            try:
                page = self._ask(request, lambda reply: lists(kind, key, 0)(reply) and _has_count(reply))
                self._pages[name] = FirstRows(list(listed(page, kind, key)), page.get("total_size", 0))
            except CallFailed as failure:
                self._pages[name] = failure
        if isinstance(found := self._pages[name], CallFailed):
            is_fault = not (found.is_barred or found.timed_out)
            raise NothingToRead(f"the {what} can't be listed: {found}", failed=is_fault)
        return found

    def _ask(self, request: Request, correct: Check, tries: int = _TRIES) -> dict[str, Any]:
        self.recorder.wait(self.recorder.spacing)
        try:
            return self.recorder.server.transport.send(request, correct).fields
        except CallFailed as failure:
            self.recorder.raise_if_fatal(failure, f"GET {request.path}")
            if tries == 1 or failure.is_barred or failure.timed_out:
                raise
        return self._ask(request, correct, tries - 1)


def _has_count(reply: dict[str, Any]) -> bool:
    return isinstance(reply.get("total_size", 0), int)
