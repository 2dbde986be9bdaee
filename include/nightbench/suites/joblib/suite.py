"""Runs the plan in the subject's environment, and turns what comes back into measurements."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import psutil

from nightbench.harness.contents import Contents
from nightbench.harness.locks import scratch_folder
from nightbench.harness.profiling import SEES_NATIVE_FRAMES, Profiler, Refusal
from nightbench.harness.testbed import usable_cores, usable_memory
from nightbench.harness.worker import Message
from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.footprint import Footprints
from nightbench.model.measurement import Measurement
from nightbench.model.os_errors import explained
from nightbench.model.result import Note
from nightbench.suites.contract import Event, Job, Suite
from nightbench.suites.joblib.plan import OPERATIONS, JoblibCase, plan
from nightbench.suites.joblib.settings import JoblibSettings
from nightbench.suites.joblib.tables import datasets_table, results_table, workloads_table
from nightbench.suites.joblib.workloads import WorkloadCase, plan_workloads
from nightbench.suites.passes import in_passes, most_passes
from nightbench.suites.python_worker import PythonWorker, time_to_hang

WORKER = Path(__file__).with_name("worker")
BRIEF_SAMPLING = {"samples": 3, "enough": 0.2}
"""A round of an experiment takes up to so many samples, and stops once they add up to so many seconds."""
PROFILED = ("object-*/raw/load", "object-*/raw/dump", "array/raw/load", "dict-strings/raw/dump", "parallel/loky/tasks")
ALSO_PROFILED_AT_NIGHT = (
    *("array/raw/dump", "array/zlib-*/dump", "array/zlib-*/load", "list-arrays/raw/load"),
    *("parallel/*/tasks", "parallel/loky/start", "parallel/loky/large-array", "memory/numbers/*", "hash/dict-strings"),
)
_NO_THREADS = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # the worker forks, and does no linear algebra

AnyCase = JoblibCase | WorkloadCase


class JoblibSuite(Suite[JoblibSettings]):
    settings_type = JoblibSettings
    description = "joblib's Parallel, Memory and hash, and the time, peak memory and file size of its dump and load"
    needs = ("joblib", "numpy", "lz4", "nibabel")

    def measure(self, job: Job) -> Iterator[Event]:
        cases = plan(self.settings, job.preset, job.selection)
        workloads = plan_workloads(self.settings, job.preset, job.selection)
        if not cases and not workloads:
            return
        if any(case.strategy.mmap_mode == "w+" for case in cases):
            yield Note(text="joblib loads with mmap mode w+ as r+, since w+ would empty the file.")
        if any(case.backend for case in workloads) and (workers := self.settings.workers) > usable_cores():
            yield Note(text=f"{workers} workers share {usable_cores():g} cores, so they wait for each other.")
        if job.brief:
            yield from self._events(job, [*cases, *workloads], {"samples": 1} if job.one_sample else BRIEF_SAMPLING)
            return
        timed = [case.but(metrics=("time",)) for case in cases if "time" in case.metrics]

        def one_pass(number: int, samples: int) -> Iterator[Event]:
            """Sizes barely vary, so only the first pass takes them."""
            return self._events(job, [*(timed if number else cases), *workloads], {"samples": samples})

        measured: list[Measurement] = []
        for event in in_passes(self.settings.under(job.preset).tries or 1, one_pass, most_passes(job.preset)):
            measured += [event] if isinstance(event, Measurement) else []
            yield event
        names = {case.benchmark for case in workloads}
        if of_workloads := [each for each in measured if each.benchmark in names]:
            yield workloads_table(of_workloads)
        if of_files := [each for each in measured if each.benchmark not in names]:
            yield results_table(of_files)
            yield datasets_table(cases, job.environment.subject)

    def _events(self, job: Job, cases: Sequence[AnyCase], sampling: Mapping[str, object]) -> Iterator[Event]:
        by_name = {case.benchmark: case for case in cases}
        with self._worker(job, cases) as worker:
            yield from worker.measure(sampling, lambda sent: [_measurement(by_name[sent["benchmark"]], sent)])

    def benchmarks(self, job: Job) -> list[str]:
        return [case.benchmark for case in self._planned(job)]

    def profile(self, job: Job) -> Iterator[Event]:
        cases = self._planned(job)
        if job.selection.exactly is None:
            globs = PROFILED + (() if job.preset == "smoke" else ALSO_PROFILED_AT_NIGHT)
            usual = [case for case in cases if any(fnmatchcase(case.benchmark, glob) for glob in globs)]
            cases = (usual or cases[:2]) if self.settings.profile else []
        quick = job.preset == "smoke" and job.selection.exactly is None
        explains = job.selection.exactly is not None and SEES_NATIVE_FRAMES
        on_one_thread = Profiler(samples=800, longest=10, waits=True, native=explains)
        on_threads = Profiler(samples=600, longest=10, waits=False, sleeps=True, rate=200)
        if quick:
            on_one_thread, on_threads = (replace(each, samples=125, rate=1000) for each in (on_one_thread, on_threads))
        on_processes = replace(on_threads, descendants="workers")

        def profiler_of(case: AnyCase) -> Profiler:
            backend = case.backend if isinstance(case, WorkloadCase) else None
            return on_threads if backend == "threading" else on_processes if backend else on_one_thread

        for profiler in dict.fromkeys(map(profiler_of, cases)):
            with self._worker(job, [case for case in cases if profiler_of(case) == profiler]) as worker:
                for event in worker.profile(profiler):
                    yield event
                    if isinstance(event, Refusal):
                        return

    def allocations(self, job: Job, memray: Callable[[], Path]) -> Iterator[Event]:
        with self._worker(job, self._planned(job)) as worker:
            yield from worker.allocations(memray())

    def footprints(self, job: Job, contents: Contents) -> Footprints:
        with self._worker(job, self._planned(job)) as worker:
            return worker.footprints({"samples": 1}, contents, scratch=[Path(str(worker.request["folder"]))])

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

    def _planned(self, job: Job) -> list[AnyCase]:
        asked = self.settings, job.preset, job.selection
        return [*plan(*asked), *plan_workloads(*asked)]

    @contextmanager
    def _worker(self, job: Job, cases: Sequence[AnyCase]) -> Iterator[PythonWorker]:
        with self._scratch(job) as folder:
            request = {
                "cases": [case.model_dump(mode="json") for case in cases if isinstance(case, JoblibCase)],
                "workloads": [case.model_dump(mode="json") for case in cases if isinstance(case, WorkloadCase)],
                "folder": str(folder),
                "is_paired": job.in_turns,
                "memory": min(psutil.virtual_memory().available, usable_memory()),
            }
            yield PythonWorker(self.family, job, WORKER, request, time_to_hang(self.settings.timeout), _NO_THREADS)

    def _scratch(self, job: Job) -> AbstractContextManager[Path]:
        """A temporary folder for the dumps, on the disk that is measured."""
        parent = self.settings.folder / "nightbench-joblib" if self.settings.folder else job.workspace.folder / "joblib"
        with explained(f"{parent} can't be written", "correct `suites.joblib.folder`"):
            parent.mkdir(parents=True, exist_ok=True)
        return scratch_folder(parent)


def _measurement(case: AnyCase, message: Message) -> Measurement:
    if isinstance(case, JoblibCase):
        metrics, parameters = OPERATIONS[case.operation], case.dataset.parameters
    else:
        metrics, parameters = case.metrics, case.parameters
    return Measurement(
        benchmark=case.benchmark,
        metric=next(metric for metric in metrics if metric.name == message["metric"]),
        samples=message["samples"],
        warmups=message.get("warmups", ()),
        parameters=parameters | message.get("parameters", {}),
    )
