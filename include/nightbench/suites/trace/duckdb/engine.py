"""The embedded engine: DuckDB judges each file's rows, which are staged in buckets and summed. Both steps resume."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from string import Template

import duckdb
import pyarrow as pa
from pydantic import TypeAdapter

from nightbench.model.document import Value, digest
from nightbench.model.errors import NightbenchError
from nightbench.model.units import quantity
from nightbench.suites.trace import definition, resuming
from nightbench.suites.trace.duckdb import kernel, sizing, staging
from nightbench.suites.trace.duckdb.events import SCHEMA
from nightbench.suites.trace.duckdb.judging import Database, connect, judge, query
from nightbench.suites.trace.input.ahead import FetchAhead
from nightbench.suites.trace.input.files import Files
from nightbench.suites.trace.input.layouts import Source
from nightbench.suites.trace.machine import Machine, announce, free_space
from nightbench.suites.trace.plan import TracePlan
from nightbench.suites.trace.progress import Progress
from nightbench.suites.trace.tally import Group, Sighting, TraceTally, added, latest_time

_SURVEY = TypeAdapter(list[Sighting])
_GROUPS = TypeAdapter(list[Group])
_LARGEST_SEGMENT = 1 << 24
_LEAST_TASKS_A_THREAD = 4


def run_on_duckdb(plan: TracePlan, files: Files, machine: Machine, *, by_query: bool = False) -> TraceTally:
    """With `by_query`, DuckDB sums every bucket with usage.sql. Otherwise only those too large for the kernel."""
    with machine.stage(f"{plan.question.cluster}-duckdb") as stage:
        try:
            return _Run(plan, files, machine, stage, by_query).tally()
        except duckdb.OutOfMemoryException as error:
            raise NightbenchError(
                f"DuckDB ran out of its {quantity(machine.memory, 'B')} of memory, or of room in {machine.scratch}: "
                "raise --memory or free the disk, and run the job again to resume"
            ) from error
        except (OSError, duckdb.IOException) as error:
            raise NightbenchError(
                f"Could not use {stage} ({error}): free space or fix its permissions, then run the job again to resume"
            ) from error


class _Contents(Value):
    """What a staged file holds."""

    sources: frozenset[str]
    survey: tuple[Sighting, ...]


@dataclass
class _Run:
    plan: TracePlan
    files: Files
    machine: Machine
    stage: Path
    by_query: bool
    stopping: threading.Event = field(default_factory=threading.Event)

    @property
    def buckets(self) -> int:
        return staging.bucket_count(self.plan.events)

    @property
    def memory(self) -> int:
        return self.machine.memory // self.machine.threads

    @property
    def segment_rows(self) -> int:
        return min(_LARGEST_SEGMENT, self.memory // staging.MEMORY_AN_EVENT)

    def tally(self) -> TraceTally:
        question = self.plan.question
        rules = resuming.CODE, definition.fingerprint(), question.skip_bad_rows, self.buckets
        unread = {digest(rules, vars(each.file), length=20): each for each in self.plan.sources}
        whole = digest(rules, question.fingerprint(self.plan.shards))
        sums = [self.stage / f"{whole}-{bucket}.json" for bucket in range(self.buckets)]
        staged = self._take_over(unread)
        summed = set(filter(resuming.is_intact, sums))
        resuming.keep_sealed(self.stage, [*staged, *map(_contents_of, staged), *summed])
        self._check_room([*unread.values()])

        portions = {self.stage / f"{next(iter(each))}.staged": each for each in self._portions(unread)}
        with Progress("Read", "file", len(self.plan.sources), len(self.plan.sources) - len(unread)) as progress:
            self._stage_all(portions, progress)
        staged += portions
        survey = [each for path in staged for each in _read_contents(path).survey]
        end = question.window_end or latest_time(survey)

        buckets = staging.Staged(staged, self.buckets)
        missing = [bucket for bucket, path in enumerate(sums) if path not in summed]
        with Progress("Summed", "bucket", len(sums), len(sums) - len(missing)) as progress:
            self._run([partial(self._sum, sums[bucket], buckets, bucket, end, progress) for bucket in missing])
        groups = added(each for path in sums for each in _GROUPS.validate_json(path.read_bytes()))
        return TraceTally(survey=tuple(survey), window_end=end, groups=tuple(groups))

    def _check_room(self, unread: Sequence[Source]) -> None:
        """Sampling costs a second reading of some rows, so it is only for a disk that might be too small."""
        most = sum(each.events for each in unread) * staging.BYTES_AN_EVENT
        if most <= free_space(self.stage):
            announce(self.plan, self.stage, most, at_most=True)
        else:
            announce(self.plan, self.stage, sizing.scratch_needed(unread, self.files, self.segment_rows))

    def _take_over(self, unread: dict[str, Source]) -> list[Path]:
        """An earlier try's intact staged files that hold only sources of this one. Those are taken out of `unread`."""
        usable = []
        for path in sorted(self.stage.glob("*.staged")):
            if path.stem not in unread or not resuming.is_intact(_contents_of(path)):  # it has its first source's name
                continue
            if (held := _read_contents(path).sources) <= unread.keys() and resuming.is_intact(path):
                usable.append(path)
                for name in held:
                    del unread[name]
        return usable

    def _portions(self, sources: dict[str, Source]) -> Iterator[dict[str, Source]]:
        """The sources of each staged file: as many as fill a segment, unless that would leave a thread idle."""
        total = sum(each.events for each in sources.values())
        most = min(self.segment_rows, total // (_LEAST_TASKS_A_THREAD * self.machine.threads))
        portion, events = dict[str, Source](), 0
        for name, source in sources.items():
            if portion and events + source.events > most:
                yield portion
                portion, events = {}, 0
            portion[name], events = source, events + source.events
        if portion:
            yield portion

    def _stage_all(self, portions: dict[Path, dict[str, Source]], progress: Progress) -> None:
        with ExitStack() as opened:
            readers = [opened.enter_context(FetchAhead(self.files, [*each.values()])) for each in portions.values()]
            upcoming = iter(readers[self.machine.threads :])
            pairs = zip(portions.items(), readers, strict=True)
            self._run([partial(self._stage, *portion, reader, upcoming, progress) for portion, reader in pairs])

    def _stage(
        self,
        path: Path,
        sources: dict[str, Source],
        reader: FetchAhead,
        upcoming: Iterator[FetchAhead],
        progress: Progress,
        database: Database,
    ) -> None:
        survey: list[Sighting] = []

        def surveyed() -> Iterator[pa.Table]:
            for source in sources.values():
                for judged in judge(source, reader, database, self.plan.question.skip_bad_rows):
                    self._go_on()
                    seen = query(database, definition.statement("survey"), judged=judged)
                    survey.extend(_SURVEY.validate_python(seen.to_pylist()))
                    yield judged
                progress.advance()
            if following := next(upcoming, None):
                following.fill()  # while the last segment is packed

        with reader:
            staging.write(path, surveyed(), self.buckets, self.segment_rows)
        contents = _Contents(sources=frozenset(sources), survey=tuple(survey))
        resuming.seal(path)
        _keep(_contents_of(path), contents.model_dump_json().encode())

    def _sum(
        self, path: Path, buckets: staging.Staged, bucket: int, window_end: int, progress: Progress, database: Database
    ) -> None:
        if self.by_query or buckets.rows(bucket) > min(kernel.MOST_ROWS, self.memory // kernel.MEMORY_AN_EVENT):
            groups = self._by_query(buckets.tables(bucket), window_end, database)
        else:
            groups = added(kernel.usage(buckets.whole(bucket), window_end))
        _keep(path, _GROUPS.dump_json(groups))
        progress.advance()

    def _by_query(self, parts: Iterator[pa.Table], window_end: int, database: Database) -> list[Group]:
        """The events are copied into a table, where they count against DuckDB's limit and can spill."""
        database.register("part", SCHEMA.empty_table())
        database.execute("CREATE OR REPLACE TEMPORARY TABLE events AS FROM part")
        for part in parts:
            self._go_on()
            database.register("part", part)
            database.execute("INSERT INTO events FROM part")
        groups = query(database, Template(definition.usage_sql("duckdb")).substitute(window_end=window_end))
        database.execute("DROP TABLE events")
        return _GROUPS.validate_python(groups.to_pylist())

    def _go_on(self) -> None:
        if self.stopping.is_set():
            raise InterruptedError

    def _run(self, tasks: Sequence[Callable[[Database], None]]) -> None:
        """Run one on each thread at a time. That costs less CPU than DuckDB's own parallelism."""
        threads = max(1, min(self.machine.threads, len(tasks)))
        limit = f"{self.machine.memory // threads}B"
        idle: SimpleQueue[Database] = SimpleQueue()

        def run(task: Callable[[Database], None]) -> None:
            database = idle.get()
            try:
                task(database)
            finally:
                idle.put(database)

        with ExitStack() as opened:
            spills = (str(self.stage / f"spill-{thread}") for thread in range(threads))
            databases = [
                opened.enter_context(connect(threads="1", memory_limit=limit, temp_directory=s)) for s in spills
            ]
            for database in databases:
                idle.put(database)
            pool = opened.enter_context(ThreadPoolExecutor(threads))
            try:
                for future in as_completed([pool.submit(run, task) for task in tasks]):
                    future.result()
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self.stopping.set()
                for database in databases:
                    database.interrupt()
                raise


def _keep(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    resuming.seal(path)


def _contents_of(staged: Path) -> Path:
    return staged.with_suffix(".json")


def _read_contents(staged: Path) -> _Contents:
    return _Contents.model_validate_json(_contents_of(staged).read_bytes())
