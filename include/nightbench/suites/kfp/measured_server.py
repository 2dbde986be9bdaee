"""The server that a job measures: the configured one or the stand-in, with the package that is uploaded to it."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nightbench.model.errors import InputError
from nightbench.model.measurement import Parameters, Target
from nightbench.model.os_errors import explained
from nightbench.suites.contract import Job
from nightbench.suites.kfp.access import Access, find_access
from nightbench.suites.kfp.pipeline import compiled
from nightbench.suites.kfp.server import Server, connect
from nightbench.suites.kfp.settings import KfpSettings
from nightbench.suites.kfp.standin import stand_in
from nightbench.suites.kfp.transport import PipelinePackage, Transport

MULTI_USER_SPACING = 0.25
"""Such a server checks five authorizations a second. Faster calls would measure that limit and nothing else."""
LARGEST_PACKAGE = 32 * 2**20


@dataclass(frozen=True)
class MeasuredServer:
    server: Server
    target: Target
    settings: KfpSettings
    compile_own: Callable[[], bytes | None] = lambda: None
    """Gives the package of the `pipeline` setting, if there is one."""

    @property
    def access(self) -> Access:
        return self.server.transport.access

    @property
    def spacing(self) -> float:
        usual = MULTI_USER_SPACING if self.server.health.multi_user else 0.0
        return usual if self.settings.spacing is None else self.settings.spacing

    @cached_property
    def package(self) -> PipelinePackage:
        if path := self.settings.package:
            with explained(f"The KFP package {path} can't be read"):
                if path.stat().st_size > LARGEST_PACKAGE:
                    raise InputError(f"The KFP package {path} is larger than the 32 MiB that a server takes")
                return PipelinePackage(path.name, path.read_bytes())
        if self._own:
            return PipelinePackage("pipeline.yaml", self._own)
        if self.server.dialect.api == "v1beta1":
            return PipelinePackage("workflow.yaml", Path(__file__).with_name("workflow.yaml").read_bytes())
        return PipelinePackage("pipeline.yaml", compiled())

    @property
    def package_parameters(self) -> Parameters:
        """A compiled package goes by its function, or each release of the SDK would start new series."""
        if self.settings.package:
            return {"package": hashlib.sha256(self.package.content).hexdigest()[:12]}
        return {"package": Path(self.settings.pipeline or "").name} if self._own else {}

    @cached_property
    def _own(self) -> bytes | None:
        content = self.compile_own()
        if content and len(content) > LARGEST_PACKAGE:
            raise InputError(f"{self.settings.pipeline} compiles to more than the 32 MiB that a server takes")
        return content


@contextmanager
def measured_server(
    settings: KfpSettings, job: Job, compile_own: Callable[[], bytes | None], *, may_time_out: bool = False
) -> Iterator[MeasuredServer]:
    real = find_access(settings, job.connections)
    with ExitStack() as stack:
        access = real or Access(stack.enter_context(stand_in()).endpoint)
        transport = Transport(access, settings.call_timeout, read_only=settings.read_only)
        server = connect(stack.enter_context(closing(transport)), settings.api, may_time_out=may_time_out)
        target = Target(name=f"the stand-in ({server.dialect.api})", label="stand-in")
        if real:
            where = f"{server.dialect.api}, namespace {real.namespace}" if real.namespace else server.dialect.api
            target = Target(name=f"{real.endpoint} ({where})")
        yield MeasuredServer(server, target, settings, compile_own)
