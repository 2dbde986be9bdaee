"""Runs the benchmarks of the KFP SDK in the subject's environment, where it never meets Airflow's pins."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from nightbench.harness.contents import Contents
from nightbench.harness.profiling import Profiler
from nightbench.harness.worker import Message
from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.footprint import Footprints
from nightbench.model.measurement import TIME, Measurement, Metric, Parameters
from nightbench.model.profile import Profile
from nightbench.model.result import Omission, Table
from nightbench.model.units import quantity
from nightbench.suites.contract import Event, Job
from nightbench.suites.kfp.faults import gist, refusal
from nightbench.suites.kfp.latencies import LATENCY
from nightbench.suites.kfp.measured_server import MeasuredServer
from nightbench.suites.kfp.own_pipelines import OwnPipelines, own_pipelines
from nightbench.suites.kfp.sdk_cases import SdkCase, own_pipeline
from nightbench.suites.kfp.settings import KfpSettings
from nightbench.suites.kfp.transport import proxy_of
from nightbench.suites.passes import in_passes, most_passes
from nightbench.suites.python_worker import PythonWorker, time_to_hang

WORKER = Path(__file__).with_name("worker")
PACKAGE_SIZE = Metric(name="package size", unit="B")
CLIENT_TIME = TIME.but(resolution=LATENCY.resolution)

_SAMPLES, _FEW_SAMPLES = 30, 6
"""The few are for a client that must pause before each call."""
_ENOUGH, _ENOUGH_FOR_SMOKE, _ENOUGH_FOR_A_ROUND = 3, 0.3, 0.2
"""A benchmark takes no more samples in a process once they have taken so many seconds."""
_NUMBERS_FOR_A_CASE = 1000
"""Of pipelines' names. Each case counts from a start of its own, since the last may have left some."""
_OF_THE_CLIENT = ("ENDPOINT", "UI_ENDPOINT", "IAP_OAUTH2_CLIENT_ID", "APP_OAUTH2_CLIENT_ID", "SA_TOKEN_PATH")
_REFUSAL = re.compile(r"HTTP (\d+): (.*)", re.DOTALL)


@dataclass(frozen=True)
class SdkBenchmarks:
    """Each method takes cases of the client together with their server, or any others without one."""

    settings: KfpSettings
    job: Job

    @property
    def obstacle(self) -> str | None:
        """Why there is no SDK to measure."""
        environment = self.job.environment
        if environment.build_failure or "kfp" in environment.subject.packages:
            return environment.build_failure
        return f"{environment.python} lacks kfp: correct `suites.kfp.subject`"

    def measure(self, cases: Sequence[SdkCase], server: MeasuredServer | None = None) -> Iterator[Event]:
        job, names = self.job, {each.benchmark: each.name for each in cases}
        enough = _ENOUGH_FOR_A_ROUND if job.brief else _ENOUGH_FOR_SMOKE if job.preset == "smoke" else _ENOUGH

        def read(sent: Message) -> Iterator[Measurement]:
            found = Measurement(
                benchmark=sent["benchmark"],
                metric=PACKAGE_SIZE if sent["metric"] == PACKAGE_SIZE.name else CLIENT_TIME if server else TIME,
                samples=sent["samples"],
                warmups=sent.get("warmups", ()),
            )
            operation = names[found.benchmark]
            yield found.but(parameters=_parameters(operation, server), target=server.target) if server else found

        def one_pass(_: int, samples: int) -> Iterator[Event]:
            sampling = {"samples": samples, "enough": enough}
            return self._events(cases, server, lambda worker: worker.measure(sampling, read))

        samples, measured = _FEW_SAMPLES if server and server.spacing else _SAMPLES, list[Measurement]()
        for event in one_pass(0, samples) if job.brief else in_passes(samples, one_pass, most_passes(job.preset)):
            measured += [event] if isinstance(event, Measurement) else []
            yield event
        if measured and not job.brief:
            sdk = f"kfp {job.environment.subject.packages['kfp'].version}"
            yield _table(f"The client of {sdk}: {server.target.name}" if server else f"The SDK, {sdk}", measured)

    def profile(self, cases: Sequence[SdkCase], server: MeasuredServer | None = None) -> Iterator[Event]:
        in_this_process = Profiler(samples=800, longest=10, waits=True)
        in_new_ones = Profiler(samples=800, longest=5, waits=False, sleeps=True, descendants="import")
        imports = [each for each in cases if each.kind == "import"]
        for event in self._events(imports, None, lambda worker: worker.profile(in_new_ones)):
            if not isinstance(event, Profile) or event.process == in_new_ones.descendants:  # the worker only waits
                yield event
        others = [each for each in cases if each not in imports]
        yield from self._events(others, server, lambda worker: worker.profile(in_this_process))

    def footprints(self, cases: Sequence[SdkCase], contents: Contents, server: MeasuredServer | None) -> Footprints:
        if not cases or self._reason_to_skip(server):
            return Footprints()
        with self._worker(cases, server) as (worker, _):
            return worker.footprints({"samples": 1}, contents)

    def compiled(self, case: SdkCase) -> bytes:
        package = self.job.workspace.subfolder("package") / "pipeline.yaml"
        request = {"cases": [case.request | {"kind": "package", "package": str(package)}]}
        for message in list(self._start(request).messages({})):
            if message["kind"] == "omission":
                raise InputError(f"{self.settings.pipeline} can't be compiled: {message['reason']}")
        return package.read_bytes()

    def own_package(self) -> bytes | None:
        """Of the team's own pipeline, if it has one that compiles. Otherwise its benchmark gives the cause."""
        with suppress(NightbenchError):
            if (case := own_pipeline(self.settings)) and not self.obstacle:
                return self.compiled(case)
        return None

    def _events(
        self, cases: Sequence[SdkCase], server: MeasuredServer | None, work: Callable[[PythonWorker], Iterator[Event]]
    ) -> Iterator[Event]:
        if reason := self._reason_to_skip(server):
            yield from (Omission(benchmark=each.benchmark, reason=reason, failed=False) for each in cases)
        if reason or not cases:
            return
        with self._worker(cases, server) as (worker, own):
            yield from own.notes if own else ()
            for event in self._despite_a_crash(cases, work(worker)):
                if isinstance(event, Omission) and own:
                    own.created.unanswered += 1
                yield event.but(reason=_plain(event.reason, server)) if isinstance(event, Omission) else event

    def _despite_a_crash(self, cases: Sequence[SdkCase], events: Iterator[Event]) -> Iterator[Event]:
        """For one that is no single benchmark's, as in an SDK that can't be imported."""
        waiting = {each.benchmark for each in cases}
        try:
            for event in events:
                waiting -= {event.benchmark} if isinstance(event, Measurement | Omission) else set()
                yield event
        except NightbenchError as error:
            self.job.deadline.check()
            yield from (Omission(benchmark=name, reason=str(error), failed=True) for name in sorted(waiting))

    def _reason_to_skip(self, server: MeasuredServer | None) -> str | None:
        is_too_old = server and server.server.dialect.api != "v2beta1"
        return self.obstacle or ("The SDK's client speaks only v2beta1" if is_too_old else None)

    @contextmanager
    def _worker(
        self, cases: Sequence[SdkCase], server: MeasuredServer | None
    ) -> Iterator[tuple[PythonWorker, OwnPipelines | None]]:
        requests, own = [each.request for each in cases], None
        if not server:
            yield self._start({"cases": requests}), None
            return
        access, package = server.access, self.job.workspace.subfolder("package")
        with ExitStack() as stack:
            if not self.settings.read_only:
                (package := package / server.package.name).write_bytes(server.package.content)
                own = stack.enter_context(own_pipelines(server, self.job))
                for number, request in enumerate(requests):
                    request |= {"prefix": own.prefix, "first": number * _NUMBERS_FOR_A_CASE}
            described = {
                "endpoint": access.endpoint,
                "namespace": access.namespace,
                "ca_bundle": access.ca_bundle and str(access.ca_bundle),
                "read_only": self.settings.read_only,
                "timeout": self.settings.call_timeout,
                "spacing": server.spacing,
                "package": str(package),
            }
            login = {"NIGHTBENCH_KFP_LOGIN": json.dumps({"headers": access.headers(), "proxy": proxy_of(access)})}
            worker = self._start({"cases": requests, "server": described})
            yield replace(worker, env={**worker.env, **login}), own

    def _start(self, request: Mapping[str, object]) -> PythonWorker:
        """Its client finds none of the user's defaults. With a namespace in its context, it sends no health check."""
        home = self.job.workspace.subfolder("home")
        (home / ".config/kfp").mkdir(parents=True)
        (home / ".config/kfp/context.json").write_text('{"namespace": "unused"}')
        env = {"HOME": str(home), "KUBECONFIG": os.devnull} | {f"KF_PIPELINES_{name}": "" for name in _OF_THE_CLIENT}
        return PythonWorker("kfp", self.job, WORKER, request, time_to_hang(self.settings.timeout), env)


def _parameters(operation: str, server: MeasuredServer) -> Parameters:
    parameters: Parameters = {"spacing": float(server.spacing)} if server.spacing else {}
    if server.settings.read_only:
        return parameters | {"pipeline": "the server's own"}
    return parameters | (server.package_parameters if operation == "upload" else {})


def _table(title: str, measured: Sequence[Measurement]) -> Table:
    shown = {(each.benchmark, each.metric.name): quantity(each.value, each.metric.unit) for each in measured}
    benchmarks, metrics = (dict.fromkeys(each) for each in zip(*shown, strict=True))
    rows = tuple((name, *(shown.get((name, metric), "–") for metric in metrics)) for name in benchmarks)
    return Table(title=title, columns=("benchmark", *metrics), rows=rows)


def _plain(reason: str, server: MeasuredServer | None) -> str:
    """The worker passes a refusal on whole, since a secret can't be masked once it has been cut."""
    reason = server.access.redact(reason) if server else reason
    if not (server and (found := _REFUSAL.search(reason))):
        return reason
    status, said = int(found[1]), found[2]
    return str(refusal(status, said, said)) if status else f"No reply came ({gist(said)})"
