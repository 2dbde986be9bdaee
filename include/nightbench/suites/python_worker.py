"""Runs Python benchmarks in a worker, for joblib, ipyparallel, asv and pytest alike.

A worker goes through `probe.each(its benchmarks)`, sets each one up, and gives its `TimedCall` to `probe.measure`. The
same code thereby serves timing, tracing and profiling. One that crashes or hangs is started again, for those left.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from nightbench.harness.contents import Contents
from nightbench.harness.counting import STEADY, InstructionCounter, not_counted
from nightbench.harness.footprints import FootprintMaker, Traces
from nightbench.harness.locks import remove_folder
from nightbench.harness.profiling import Profiler, allocations_profile
from nightbench.harness.worker import Message, Silence, run_worker
from nightbench.model.errors import InputError, NightbenchError, TimedOut
from nightbench.model.footprint import Footprints
from nightbench.model.measurement import Measurement
from nightbench.model.result import Note, Omission
from nightbench.model.units import quantity
from nightbench.suites.contract import Event, Job, Turn

log = logging.getLogger(__name__)

_OWN_CODE = Path(__file__).parents[1]
_FOR_A_PREPARATION = 10
"""In timeouts. A module may build the data of all its benchmarks when it is imported."""


class NotTheSubject(InputError):
    """The benchmarks ran other code than the subject's, so no comparison of them can be trusted."""


def time_to_hang(suite_timeout: float) -> float:
    """The seconds after which a built-in benchmark counts as hanging. The largest take minutes."""
    return max(600, suite_timeout / 4)


@dataclass(frozen=True)
class PythonWorker:
    suite: str
    job: Job
    folder: Path
    """The worker's package."""
    request: Mapping[str, object]
    timeout: float
    """The seconds that a benchmark may run between two turns, unless it has a timeout of its own."""
    env: Mapping[str, str] = field(default_factory=dict)
    done: Collection[str] = ()
    """The benchmarks to leave out."""
    prefix: Sequence[str] = ()
    slowdown: float = 1
    """A program that the worker runs under, and how much longer that lets each step take."""

    def measure(self, sampling: Mapping[str, object], read: Callable[[Message], Iterable[Event]]) -> Iterator[Event]:
        """`read` turns the worker's messages of the kind "measurement" into events."""
        (calls := self.job.workspace.folder / f"calls-{self.suite}").mkdir(exist_ok=True)
        for message in self.messages({"sampling": sampling, "calls": str(calls)}):
            if message["kind"] == "measurement":
                yield from read(message)
            elif message["kind"] == "omission":
                yield Omission.model_validate(message)
            elif message["kind"] == "note":
                yield Note(text=message["text"])
            elif message["kind"] == "turn" and self.job.in_turns:
                yield Turn.of(message)

    def count(self, counter: InstructionCounter, read: Callable[[Message], Iterable[Event]]) -> Iterator[Event]:
        """The instructions of one call of each benchmark. One that can't be counted is skipped, and does not fail."""
        folder = self.job.workspace.subfolder("counts")
        under = replace(
            self,
            env={**self.env, **STEADY},
            prefix=counter.prefix(folder, with_children=False),
            slowdown=counter.slowdown,
        )
        try:
            for message in under.messages({"counter": counter.request(folder)}):
                if message["kind"] == "measurement":
                    yield from (counter.marked(each) for each in read(message) if isinstance(each, Measurement))
                elif message["kind"] == "omission" and message["failed"]:
                    yield not_counted(message["benchmark"], message["reason"])
        except (NotTheSubject, TimedOut):
            raise
        except NightbenchError as error:
            yield not_counted(self.suite, str(error))
        finally:
            remove_folder(folder)

    def profile(self, profiler: Profiler) -> Iterator[Event]:
        for message in self.messages({"profiler": profiler.request()}):
            if message["kind"] == "profile":
                yield profiler.read(message)
            elif message["kind"] == "omission" and (message["failed"] or self.job.selection.exactly):
                yield Note(text=f"{message['benchmark']} has no profile: {message['reason']}")

    def allocations(self, memray: Path) -> Iterator[Event]:
        for message in self.messages({"profiler": {"memray": str(memray)}}):
            if message["kind"] == "allocations":
                yield allocations_profile(message["benchmark"], message["stacks"])
            elif message["kind"] == "omission":
                yield Note(text=message["reason"])

    def footprints(
        self,
        sampling: Mapping[str, object],
        contents: Contents,
        untraced: Collection[Path] = (),
        scratch: Collection[Path] = (),
    ) -> Footprints:
        """Of those that are traced in time. `untraced` are folders of tools, and `scratch` the worker's own."""
        workspace, traces, failed = self.job.workspace, Traces(), dict[str, None]()
        task = {"sampling": sampling, "calls": str(workspace.subfolder("calls"))}
        with suppress(TimedOut):
            for message in self.messages(task | {"untraced": [str(each) for each in (_OWN_CODE, *untraced)]}):
                if message["kind"] == "trace":
                    traces.add(message)
                elif message["kind"] == "omission":
                    failed[message["benchmark"]] = None
        found = FootprintMaker(contents, workspace, scratch).footprints(traces)
        return found.but(benchmarks=found.benchmarks | failed)

    def messages(self, task: Mapping[str, object]) -> Iterator[Message]:
        """All that the worker sends. A crash or a hang becomes an omission of what it was at."""
        done = list(self.done)
        while True:
            under_way: list[Message] = []
            try:
                yield from self._one_process({**self.request, **task, "done": done}, under_way, done)
                return
            except NotTheSubject:
                raise
            except NightbenchError as error:
                self.job.deadline.check()
                if not under_way or (name := under_way[-1]["benchmark"]) in done:
                    raise
                reason = str(error)
                if isinstance(error, Silence):
                    reason = f"It hung: one step took more than its timeout of {quantity(error.seconds, 's')}"
                yield {"kind": "omission", "benchmark": name, "reason": reason, "failed": True}
                done.append(name)

    def _timeout_of(self, begun: Message) -> float:
        usual = self.timeout * (_FOR_A_PREPARATION if begun["is_preparation"] else 1)
        return float(begun["timeout"] or usual) * self.slowdown

    def _one_process(
        self, request: Mapping[str, object], under_way: list[Message], done: list[str]
    ) -> Iterator[Message]:
        job = self.job
        sent = run_worker(
            self.folder,
            request,
            environment=job.environment,
            workspace=job.workspace,
            deadline=job.deadline,
            env=self.env,
            in_turns=True,  # also outside a round, where the turns show that it is alive
            pass_env=job.pass_env,
            patience=lambda: self._timeout_of(under_way[-1]) if under_way else None,
            prefix=self.prefix,
        )
        with closing(sent):
            for message in sent:
                if message["kind"] == "begin":
                    under_way.append(message)
                elif message["kind"] == "end":
                    ended = under_way.pop()
                    done += [] if ended["is_preparation"] else [ended["benchmark"]]
                elif message["kind"] == "not the subject":
                    raise NotTheSubject(message["reason"])
                elif message["kind"] != "progress":
                    yield message
                elif not job.brief:
                    log.info(
                        "%s: %s %s", self.suite, "profiling" if "profiler" in request else "measuring", message["of"]
                    )
