"""The kfp suite: connects to the configured server or the stand-in, and measures it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.measurement import Target
from nightbench.suites.contract import Components, Event, Job, Suite
from nightbench.suites.kfp.access import Access, find_access
from nightbench.suites.kfp.settings import KfpSettings

if TYPE_CHECKING:
    from nightbench.suites.kfp.server import Server


class KfpSuite(Suite[KfpSettings]):
    settings_type = KfpSettings
    description = "Latency of a Kubeflow Pipelines server: listing runs, and creating, reading and deleting pipelines"
    needs = ("kfp-server-api",)

    def measure(self, job: Job) -> Iterator[Event]:
        with self._connected(job, may_time_out=True) as (server, target):
            from nightbench.suites.kfp.visit import Visit

            yield Components({"kfp server": server.health.version, "kfp server commit": server.health.commit})
            yield from Visit(server, target, self.settings, job).events()

    def diagnose(self, job: Job) -> str:
        """Check the connection and the login, without writing to the server."""
        with self._connected(job) as (server, target):
            if target.label:
                return "No endpoint is set, so the stand-in server is measured"
            from nightbench.suites.kfp.faults import CallFailed

            found = f"KFP {server.health.version} at {target.name} answers, and lets this login list pipelines"
            try:
                server.transport.send(server.dialect.list_runs())
            except CallFailed as failure:
                if not failure.is_barred:
                    raise NightbenchError(f"{found}, but its list of runs fails: {failure}") from None
                return f"{found}. It may not list runs, so those calls are skipped"
            return f"{found} and runs"

    @contextmanager
    def _connected(self, job: Job, *, may_time_out: bool = False) -> Iterator[tuple["Server", Target]]:
        if not find_spec("kfp_server_api"):
            raise InputError("The kfp suite needs kfp-server-api: install nightbench[kfp], or disable the suite")
        from nightbench.suites.kfp.server import connect
        from nightbench.suites.kfp.standin import stand_in
        from nightbench.suites.kfp.transport import Transport

        real = find_access(self.settings, job.connections)
        with ExitStack() as stack:
            access = real or Access(stack.enter_context(stand_in()).endpoint)
            transport = Transport(access, self.settings.call_timeout, read_only=self.settings.read_only)
            server = connect(stack.enter_context(closing(transport)), self.settings.api, may_time_out=may_time_out)
            if real:
                where = f"{server.dialect.api}, namespace {real.namespace}" if real.namespace else server.dialect.api
                yield server, Target(name=f"{real.endpoint} ({where})")
            else:
                yield server, Target(name=f"the stand-in ({server.dialect.api})", label="stand-in")
