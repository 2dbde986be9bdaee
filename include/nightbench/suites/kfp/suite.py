"""The kfp suite: measures the SDK as its subject, and the configured server or the stand-in."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from nightbench.harness.contents import Contents
from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.footprint import Footprints
from nightbench.suites.contract import Components, Event, Job, Suite
from nightbench.suites.kfp.sdk_cases import SDK_PREFIX, SdkCase, own_pipeline, sdk_cases
from nightbench.suites.kfp.settings import KfpSettings

if TYPE_CHECKING:
    from nightbench.suites.kfp.measured_server import MeasuredServer
    from nightbench.suites.kfp.sdk import SdkBenchmarks


class KfpSuite(Suite[KfpSettings]):
    settings_type = KfpSettings
    description = "Kubeflow Pipelines: the SDK's import, compiler and client, and the latency of a server's API"
    needs = ("kfp",)
    subject_prefix = SDK_PREFIX

    def measure(self, job: Job) -> Iterator[Event]:
        """What needs no server goes first, so that an outage does not cost it."""
        sdk, (local, of_the_client) = self._sdk(job), self._cases(job)
        yield from sdk.measure(local)
        if not of_the_client and self._leaves_the_server_out(job):
            return
        with self._connected(job, may_time_out=True) as server:
            from nightbench.suites.kfp.server_benchmarks import ServerBenchmarks

            health = server.server.health
            yield Components({"kfp server": health.version, "kfp server commit": health.commit})
            yield from sdk.measure(of_the_client, server)
            if not self._leaves_the_server_out(job):
                yield from ServerBenchmarks(server, job).events()

    def profile(self, job: Job) -> Iterator[Event]:
        sdk, (local, of_the_client) = self._sdk(job), self._cases(job)
        if job.selection.exactly is None:
            is_wanted = job.preset != "smoke" and not sdk.obstacle
            yield from sdk.profile([each for each in local if each.kind == "compile" and is_wanted])
            return
        yield from sdk.profile(local)
        if of_the_client:
            with self._connected(job) as server:
                yield from sdk.profile(of_the_client, server)

    def footprints(self, job: Job, contents: Contents) -> Footprints:
        sdk, (local, of_the_client) = self._sdk(job), self._cases(job)
        found = sdk.footprints(local, contents, None)
        if not of_the_client:
            return found
        with self._connected(job) as server:
            more = sdk.footprints(of_the_client, contents, server)
        return Footprints(benchmarks=found.benchmarks | more.benchmarks, inputs=found.inputs | more.inputs)

    def installs(self) -> tuple[str, ...]:
        return self.needs if self.settings.measures_the_sdk else ()

    def benchmarks_version(self) -> str:
        if not (own := own_pipeline(self.settings)) or not own.file:
            return super().benchmarks_version()
        from nightbench.suites.command.checkout import sources_digest

        return sources_digest(own.file.parent, own.name, sorted(each.name for each in own.file.parent.glob("*.py")))

    def diagnose(self, job: Job) -> str:
        """Check the SDK, the connection and the login, without writing to the server."""
        found, sdk = self._diagnose_server(job), self._sdk(job)
        if not self.settings.measures_the_sdk:
            return found
        if sdk.obstacle:
            raise NightbenchError(f"{found}. But the SDK's benchmarks will be skipped: {sdk.obstacle}")
        if own := own_pipeline(self.settings):
            sdk.compiled(own)
        return f"{found}. The SDK is kfp {job.environment.subject.packages['kfp'].version}"

    def _diagnose_server(self, job: Job) -> str:
        with self._connected(job) as measured:
            if measured.target.label:
                return "No endpoint is set, so the stand-in server is measured"
            from nightbench.suites.kfp.faults import CallFailed

            server = measured.server
            found = f"KFP {server.health.version} at {measured.target.name} answers, and lets this login list pipelines"
            try:
                server.transport.send(server.dialect.list_runs())
            except CallFailed as failure:
                if not failure.is_barred:
                    raise NightbenchError(f"{found}, but its list of runs fails: {failure}") from None
                return f"{found}. It may not list runs, so those calls are skipped"
            return f"{found} and runs"

    def _cases(self, job: Job) -> tuple[list[SdkCase], list[SdkCase]]:
        """The SDK's that need no server, and those that do."""
        cases = sdk_cases(self.settings, job.selection)
        return [each for each in cases if each.kind != "client"], [each for each in cases if each.kind == "client"]

    def _leaves_the_server_out(self, job: Job) -> bool:
        asked = job.selection.globs or [name for name, _ in job.selection.exactly or ()]
        return job.subject_only or (bool(asked) and all(each.startswith(SDK_PREFIX) for each in asked))

    def _sdk(self, job: Job) -> "SdkBenchmarks":
        if not find_spec("kfp_server_api"):
            raise InputError("The kfp suite needs kfp-server-api: install nightbench[kfp], or disable the suite")
        from nightbench.suites.kfp.sdk import SdkBenchmarks

        return SdkBenchmarks(self.settings, job)

    def _connected(self, job: Job, *, may_time_out: bool = False) -> AbstractContextManager["MeasuredServer"]:
        sdk = self._sdk(job)
        from nightbench.suites.kfp.measured_server import measured_server

        return measured_server(self.settings, job, sdk.own_package, may_time_out=may_time_out)
