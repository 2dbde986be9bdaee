"""Runs the workloads in the subject's environment. Timing and profiling each get a cluster of their own."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from nightbench.harness.contents import Contents
from nightbench.harness.footprints import FootprintMaker, Trace, Traces
from nightbench.harness.profiling import Profiler
from nightbench.harness.testbed import usable_cores
from nightbench.harness.worker import Message
from nightbench.model.errors import NightbenchError
from nightbench.model.footprint import Footprints
from nightbench.model.measurement import Measurement
from nightbench.model.result import Note
from nightbench.suites.contract import Event, Job, Suite
from nightbench.suites.ipyparallel.plan import IpyparallelCase, WorkloadSizes, one_of_each_workload, plan
from nightbench.suites.ipyparallel.settings import IpyparallelSettings
from nightbench.suites.ipyparallel.views import Results, engines_plot, fan_outs_table, results_table, scaling_plot
from nightbench.suites.passes import in_passes, most_passes
from nightbench.suites.python_worker import PythonWorker, time_to_hang

WORKER = Path(__file__).with_name("worker")
BRIEF_SAMPLING = {"samples": 3, "enough": 1}
_PROFILER = Profiler(samples=1000, longest=15, waits=False, sleeps=True)
_QUICK_PROFILER = Profiler(samples=100, longest=1.5, waits=False, sleeps=True, rate=1000)


class IpyparallelSuite(Suite[IpyparallelSettings]):
    settings_type = IpyparallelSettings
    description = "Task rate, latency and throughput of a local ipyparallel cluster and its views, with flame graphs"
    needs = ("ipyparallel", "numpy")

    def measure(self, job: Job) -> Iterator[Event]:
        settings = self.settings.under(job.preset)
        cases = {case.benchmark: case for case in plan(settings, job.selection)}
        if not cases:
            return
        engines = max([settings.engines, *(case.size for case in cases.values() if case.workload.fan_out)])
        if engines > usable_cores():
            yield Note(text=f"{engines} engines share {usable_cores():g} cores, so they wait for each other.")
        if job.brief:
            yield from self._events(job, cases, BRIEF_SAMPLING)
            return
        results: Results = {}

        def one_pass(_: int, samples: int) -> Iterator[Event]:
            return self._events(job, cases, {"samples": samples})

        for event in in_passes(settings.tries or 1, one_pass, most_passes(job.preset)):
            if isinstance(event, Measurement):
                results.setdefault(cases[event.benchmark], {})[event.metric] = event
            yield event
        if by_size := {case: found for case, found in results.items() if not case.workload.fan_out}:
            yield results_table(by_size, settings.engines)
            yield scaling_plot(by_size)
        if by_engines := {case: found for case, found in results.items() if case.workload.fan_out}:
            yield fan_outs_table(by_engines)
            yield engines_plot(by_engines, usable_cores())

    def _events(
        self, job: Job, cases: Mapping[str, IpyparallelCase], sampling: Mapping[str, object]
    ) -> Iterator[Event]:
        def read(message: Message) -> Iterator[Measurement]:
            case = cases[message["benchmark"]]
            for metric in case.workload.metrics:
                if job.selection.wants(case.benchmark, metric.name):
                    warmup, *samples = (call[metric.name] for call in message["calls"])
                    yield Measurement(
                        benchmark=case.benchmark,
                        metric=metric,
                        samples=tuple(samples),
                        warmups=(warmup,),
                        parameters={} if case.workload.fan_out else {"engines": self.settings.engines},
                    )

        return self._worker(job, list(cases.values())).measure(sampling, read)

    def benchmarks(self, job: Job) -> list[str]:
        return [case.benchmark for case in plan(self.settings.under(job.preset), job.selection)]

    def profile(self, job: Job) -> Iterator[Event]:
        cases = plan(self.settings.under(job.preset), job.selection)
        if job.selection.exactly is None:
            cases = one_of_each_workload(cases) if self.settings.profile else []
        if not cases:
            return
        quick = job.preset == "smoke" and job.selection.exactly is None
        yield from self._worker(job, cases).profile(_QUICK_PROFILER if quick else _PROFILER)

    def footprints(self, job: Job, contents: Contents) -> Footprints:
        """A cluster's processes could run any of the code, so there is nothing to trace."""
        traces = Traces(benchmarks=dict.fromkeys(self.benchmarks(job), Trace(unfollowed="starts a cluster")))
        return FootprintMaker(contents, job.workspace).footprints(traces)

    def diagnose(self, job: Job) -> str:
        packages = job.environment.subject.packages
        if absent := [name for name in self.needs if name not in packages]:
            raise NightbenchError(
                f"{job.environment.python} lacks {' and '.join(absent)}: "
                "install nightbench[subjects], or set `suites.ipyparallel.subject`"
            )
        return f"ipyparallel {packages['ipyparallel'].version}"

    def _worker(self, job: Job, cases: list[IpyparallelCase]) -> PythonWorker:
        listed = [{"benchmark": case.benchmark, "size": case.size, **_for_the_worker(case.workload)} for case in cases]
        # The user's own IPython profiles would change what is measured.
        env = {"IPYTHONDIR": str(job.workspace.subfolder("ipython"))}
        heartbeat_ms = 100 if job.preset == "smoke" else 500  # the cluster's start is much of a smoke run
        request = {"cases": listed, "engines": self.settings.engines, "heartbeat_ms": heartbeat_ms}
        return PythonWorker(self.family, job, WORKER, request, time_to_hang(self.settings.timeout), env)


def _for_the_worker(workload: WorkloadSizes) -> dict[str, str | None]:
    return {"workload": workload.name, "view": workload.view, "fan_out": workload.fan_out}
