"""One night, one point in time of an import, or one revision of a sweep."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import AwareDatetime

from nightbench.model.document import Document, Value, digest

Preset = Literal["smoke", "nightly", "full"]
Trigger = Literal["scheduled", "manual", "import", "sweep"]

RUN_ID = re.compile(r"\d{8}T\d{6}-[0-9a-f]{9}")
CLOCKS_DIFFER_BY = timedelta(hours=1)


def run_id(start: datetime, origin: str) -> str:
    """Sorts by time, is safe in a URL, and comes out the same for the same start and origin."""
    start = start.astimezone(UTC)
    return f"{start:%Y%m%dT%H%M%S}-{start.microsecond // 1000:03d}{origin_mark(origin)}"


def origin_mark(origin: str) -> str:
    return digest(origin, length=6)


def run_start(run: str) -> datetime:
    return datetime.strptime(run[:15], "%Y%m%dT%H%M%S").replace(tzinfo=UTC)


def is_in_the_future(run: str) -> bool:
    """A wrong clock dates a run so. It must not pass for the newest until then."""
    return run[:15] > f"{datetime.now(UTC) + CLOCKS_DIFFER_BY:%Y%m%dT%H%M%S}"


class AirflowRun(Value):
    dag_id: str
    run_id: str

    @property
    def origin(self) -> str:
        return f"{self.dag_id} {self.run_id}"


class Run(Document):
    id: str
    started: AwareDatetime
    preset: Preset
    trigger: Trigger = "manual"
    suites: tuple[str, ...]
    """Those expected to give a result."""
    skipped: dict[str, str] = {}
    """The other suites, each with the reason."""
    only: tuple[str, ...] = ()
    """Globs that the benchmarks were limited to."""
    airflow: AirflowRun | None = None
    failure: str | None = None
    """Why it ended without a report, if it did and that is known."""

    @property
    def never_began(self) -> bool:
        """Whether it is only the record of a night that failed before it could choose its suites."""
        return bool(self.failure) and not self.suites
