"""Runs the plan in the subject's environment, and turns what comes back into measurements."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from fnmatch import fnmatchcase
from pathlib import Path

import psutil

from nightbench.harness.locks import scratch_folder
from nightbench.harness.profiling import SEES_NATIVE_FRAMES, Profiler, allocations_profile
from nightbench.harness.testbed import usable_memory
from nightbench.harness.worker import Message
from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.measurement import Measurement
from nightbench.model.os_errors import explained
from nightbench.model.result import Note, Omission
from nightbench.suites.contract import Event, Job, Suite, Turn
from nightbench.suites.joblib.plan import OPERATIONS, JoblibCase, plan
from nightbench.suites.joblib.settings import JoblibSettings
from nightbench.suites.joblib.tables import datasets_table, results_table
from nightbench.suites.passes import in_passes

log = logging.getLogger(__name__)

WORKER = Path(__file__).with_name("worker")
BRIEF_SAMPLING = {"samples": 3, "enough": 0.2}
PROFILED = ("object-*/raw/load", "object-*/raw/dump", "array/raw/load", "dict-strings/raw/dump")
ALSO_PROFILED_AT_NIGHT = ("array/raw/dump", "array/zlib-*/dump", "array/zlib-*/load", "list-arrays/raw/load")
_NO_THREADS = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # the worker forks, and does no linear algebra


class JoblibSuite(Suite[JoblibSettings]):
    settings_type = JoblibSettings
    description = "Dump and load time, peak memory and file size of joblib, by dataset and strategy"
    needs = ("joblib", "numpy", "lz4", "nibabel")

    def measure(self, job: Job) -> Iterator[Event]:
        cases = {case.benchmark: case for case in plan(self.settings, job.preset, job.selection)}
        if not cases:
            return
        if any(case.strategy.mmap_mode == "w+" for case in cases.values()):
            yield Note(text="joblib loads with mmap mode w+ as r+, since w+ would empty the file.")
        if job.brief:
            yield from self._events(job, cases.values(), {"samples": 1} if job.one_sample else BRIEF_SAMPLING)
            return
        timed = [case.but(metrics=("time",)) for case in cases.values() if "time" in case.metrics]

        def one_pass(number: int, samples: int) -> Iterator[Event]:
            """Sizes barely vary, so only the first pass takes them."""
            return self._events(job, timed if number else cases.values(), {"samples": samples})

        measured: list[Measurement] = []
        for event in in_passes(self.settings.under(job.preset).tries or 1, one_pass):
            measured += [event] if isinstance(event, Measurement) else []
            yield event
        if measured:
            yield results_table(measured)
            yield datasets_table(cases.values(), job.environment.subject)

    def _events(self, job: Job, cases: Iterable[JoblibCase], sampling: Mapping[str, object]) -> Iterator[Event]:
        by_name = {case.benchmark: case for case in cases}
        for message in self._run(job, list(by_name.values()), {"sampling": sampling}):
            if message["kind"] == "measurement":
                yield _measurement(by_name[message["benchmark"]], message)
            elif message["kind"] == "omission":
                yield Omission.model_validate(message)
            elif message["kind"] == "turn":
                yield Turn.of(message)
            elif message["kind"] == "note":
                yield Note(text=message["text"])

    def profile(self, job: Job) -> Iterator[Event]:
        cases = plan(self.settings, job.preset, job.selection)
        if job.selection.exactly is None:
            globs = PROFILED + (() if job.preset == "smoke" else ALSO_PROFILED_AT_NIGHT)
            usual = [case for case in cases if any(fnmatchcase(case.benchmark, glob) for glob in globs)]
            cases = (usual or cases[:2]) if self.settings.profile else []
        if not cases:
            return
        quick = job.preset == "smoke" and job.selection.exactly is None
        explains = job.selection.exactly is not None and SEES_NATIVE_FRAMES
        profiler = Profiler(samples=250 if quick else 800, longest=10, waits=True, native=explains)
        for message in self._run(job, cases, {"profiler": profiler.request()}):
            if message["kind"] == "profile":
                yield profiler.read(message)
                if "refusal" in message:
                    return
            elif message["kind"] == "omission" and message["failed"]:
                yield Note(text=f"{message['benchmark']} has no profile: {message['reason']}")

    def allocations(self, job: Job, memray: Callable[[], Path]) -> Iterator[Event]:
        cases = plan(self.settings, job.preset, job.selection)
        for message in self._run(job, cases, {"profiler": {"memray": str(memray())}}):
            if message["kind"] == "allocations":
                yield allocations_profile(message["benchmark"], message["stacks"])
            elif message["kind"] == "omission":
                yield Note(text=message["reason"])

    def diagnose(self, job: Job) -> str:
        packages = job.environment.subject.packages
        if absent := [name for name in ("joblib", "numpy") if name not in packages]:
            raise NightbenchError(
                f"{job.environment.python} lacks {' and '.join(absent)}: "
                "install nightbench[subjects], or set `suites.joblib.subject`"
            )
        if absent := [str(file) for file in self.settings.nifti if not file.is_file()]:
            raise InputError(f"There is no image at {', '.join(absent)}: correct `suites.joblib.nifti`")
        with self._scratch(job):
            return f"joblib {packages['joblib'].version}"

    def _run(self, job: Job, cases: list[JoblibCase], task: Mapping[str, object]) -> Iterator[Message]:
        with self._scratch(job) as folder:
            request = {
                "cases": [case.model_dump(mode="json") for case in cases],
                "folder": str(folder),
                "memory": min(psutil.virtual_memory().available, usable_memory()),
                **task,
            }
            for message in job.run_worker(WORKER, request, env=_NO_THREADS, in_turns=job.in_turns):
                if message["kind"] != "progress":
                    yield message
                elif not job.brief:
                    log.info("joblib: %s %s", "profiling" if "profiler" in task else "measuring", message["dataset"])

    def _scratch(self, job: Job) -> AbstractContextManager[Path]:
        """A temporary folder for the dumps, on the disk that is measured."""
        parent = self.settings.folder / "nightbench-joblib" if self.settings.folder else job.workspace.folder / "joblib"
        with explained(f"{parent} can't be written", "correct `suites.joblib.folder`"):
            parent.mkdir(parents=True, exist_ok=True)
        return scratch_folder(parent)


def _measurement(case: JoblibCase, message: Message) -> Measurement:
    return Measurement(
        benchmark=case.benchmark,
        metric=next(metric for metric in OPERATIONS[case.operation] if metric.name == message["metric"]),
        samples=message["samples"],
        warmups=message.get("warmups", ()),
        parameters=case.dataset.parameters | message.get("parameters", {}),
    )
