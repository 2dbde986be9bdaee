"""Runs the workloads in the subject's environment. Timing and profiling each get a cluster of their own."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

from nightbench.harness.profiling import Profiler
from nightbench.harness.testbed import usable_cores
from nightbench.harness.worker import Message
from nightbench.model.errors import NightbenchError
from nightbench.model.measurement import Measurement
from nightbench.model.result import Note, Omission
from nightbench.suites.contract import Event, Job, Suite, Turn
from nightbench.suites.ipyparallel.plan import IpyparallelCase, WorkloadSizes, one_of_each_workload, plan
from nightbench.suites.ipyparallel.settings import IpyparallelSettings
from nightbench.suites.ipyparallel.views import Results, engines_plot, fan_outs_table, results_table, scaling_plot
from nightbench.suites.passes import in_passes, most_passes

log = logging.getLogger(__name__)

WORKER = Path(__file__).with_name("worker")
BRIEF_SAMPLING = {"samples": 3, "enough": 1}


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
        for message in self._run(job, list(cases.values()), {"sampling": sampling}):
            if message["kind"] == "omission":
                yield Omission.model_validate(message)
                continue
            if message["kind"] == "turn":
                yield Turn.of(message)
                continue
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

    def profile(self, job: Job) -> Iterator[Event]:
        cases = plan(self.settings.under(job.preset), job.selection)
        if job.selection.exactly is None:
            cases = one_of_each_workload(cases) if self.settings.profile else []
        if not cases:
            return
        quick = job.preset == "smoke" and job.selection.exactly is None
        profiler = Profiler(samples=100 if quick else 1000, longest=1.5 if quick else 15, waits=False, sleeps=True)
        for message in self._run(job, cases, {"profiler": profiler.request()}):
            if message["kind"] == "profile":
                yield profiler.read(message)
            elif message["failed"]:
                yield Note(text=f"{message['benchmark']} has no profile: {message['reason']}")

    def diagnose(self, job: Job) -> str:
        packages = job.environment.subject.packages
        if absent := [name for name in self.needs if name not in packages]:
            raise NightbenchError(
                f"{job.environment.python} lacks {' and '.join(absent)}: "
                "install nightbench[subjects], or set `suites.ipyparallel.subject`"
            )
        return f"ipyparallel {packages['ipyparallel'].version}"

    def _run(self, job: Job, cases: list[IpyparallelCase], task: Mapping[str, object]) -> Iterator[Message]:
        listed = [{"benchmark": case.benchmark, "size": case.size, **_for_the_worker(case.workload)} for case in cases]
        # The user's own IPython profiles would change what is measured.
        env = {"IPYTHONDIR": str(job.workspace.subfolder("ipython"))}
        request = {"cases": listed, "engines": self.settings.engines, **task}
        for message in job.run_worker(WORKER, request, env, in_turns=job.in_turns):
            if message["kind"] != "progress":
                yield message
            elif not job.brief:
                log.info("ipyparallel: %s %s", "profiling" if "profiler" in task else "measuring", message["benchmark"])


def _for_the_worker(workload: WorkloadSizes) -> dict[str, str | None]:
    return {"workload": workload.name, "view": workload.view, "fan_out": workload.fan_out}
