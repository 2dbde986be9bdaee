"""Every setting, with its default. Suites and packages declare their own sections; this puts them together."""

from collections.abc import Iterator
from email.utils import parseaddr
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, ByteSize, Field, SecretStr

from nightbench.analysis.settings import AnalysisSettings
from nightbench.model.errors import InputError
from nightbench.model.run import Preset
from nightbench.model.section import Duration, LocalPath, Location, Section
from nightbench.settings.notify import NotifySettings
from nightbench.settings.spelling import did_you_mean
from nightbench.store.access import S3Access
from nightbench.suites.contract import Suite, SuiteSettings
from nightbench.suites.registry import BUILT_IN, DECLARED_BY, FaultySettings, Unusable, registered

POOL = "nightbench"
"""Airflow's one-slot pool for timed work."""

LOCAL_AIRFLOW = "NIGHTBENCH_LOCAL_AIRFLOW"
"""Set in the environment of an Airflow that nightbench started itself."""


def _time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone such as UTC or Europe/Zurich") from None
    return name


class AirflowSettings(Section):
    schedule: str = "0 2 * * *"
    timezone: Annotated[str, AfterValidator(_time_zone)] = "UTC"
    preset: Preset = "nightly"
    dag_prefix: str = Field(default="", pattern=r"^[\w.-]*$")
    queue: str | None = None
    executor_config: dict[str, Any] = {}
    retry_delay: Duration = 15
    sweep_batch: Duration = 180
    """How long a sweep starts new work before it lets a night go first."""


class PruneSettings(Section):
    artifacts: Duration = 90 * 86400
    environments: Duration = 30 * 86400
    cache_size: ByteSize = ByteSize(20 * 10**9)
    """What the home's environments, builds, mirrors and snapshots may take together."""


class Settings(Section):
    file: Path | None = None
    """Where these were read from; not a setting itself."""
    home: LocalPath
    store: Location | None = None
    testbed: str | None = Field(default=None, min_length=1)
    host_lock: LocalPath = Path("/tmp/nightbench.lock")
    fail_on_regression: bool = False
    s3: S3Access = Field(default_factory=S3Access)
    airflow: AirflowSettings = Field(default_factory=AirflowSettings)
    analysis: AnalysisSettings = Field(default_factory=AnalysisSettings)
    notify: NotifySettings = Field(default_factory=NotifySettings)
    prune: PruneSettings = Field(default_factory=PruneSettings)
    suites: dict[str, SuiteSettings] = {}
    clusters: dict[str, Location] = {}

    @property
    def store_location(self) -> str:
        return self.store or str(self.home / "store")

    @property
    def enabled(self) -> tuple[str, ...]:
        return tuple(name for name, section in self.suites.items() if section.enabled)

    @property
    def owners(self) -> dict[str, tuple[str, ...]]:
        """By suite: those who get its news, and not the whole team's message."""
        team = {parseaddr(each)[1].lower() for each in self.notify.to}
        own = {
            name: [each for each in section.notify.to if parseaddr(each)[1].lower() not in team]
            for name, section in self.suites.items()
        }
        return {name: tuple(addresses) for name, addresses in own.items() if addresses}

    def suite(self, name: str) -> Suite[Any]:
        if name not in self.suites:
            raise InputError(f"There is no suite {name!r}; {did_you_mean(name, self.suites)}")
        section = self.suites[name]
        kinds: dict[type, type[Suite[Any]]] = {each.settings_type: each for each in DECLARED_BY.values()}
        kinds[FaultySettings] = Unusable
        return (kinds.get(type(section)) or (registered() | BUILT_IN)[name.partition(".")[0]])(name, section)

    def testbed_of(self, suite: str) -> str | None:
        return self.suites[suite].testbed or self.testbed

    @property
    def queues(self) -> dict[str, list[str]]:
        """The enabled suites that have a queue of their own, by queue."""
        own = {name: queue for name in self.enabled if (queue := self.suites[name].queue) != self.airflow.queue}
        return {queue: [name for name in own if own[name] == queue] for queue in own.values() if queue}

    def secrets(self) -> set[str]:
        return set(_secrets(self)).union(*(section.secrets() for section in self.suites.values()))


def _secrets(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | dict):
        for inner in dict(value).values():
            yield from _secrets(inner)
