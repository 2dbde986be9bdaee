"""All that one try of one suite gave."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import AwareDatetime

from nightbench.model.document import Document, Value
from nightbench.model.measurement import Label, Measurement
from nightbench.model.profile import StoredProfile
from nightbench.model.subject import Circumstances, Subject, Testbed

Status = Literal["ok", "partial", "failed"]


def rank(status: Status, attempt: str) -> tuple[int, str]:
    """Of a task's tries the highest counts: the newest complete one, else the newest partial one."""
    return ("failed", "partial", "ok").index(status), attempt


class Omission(Value):
    """A benchmark that was not measured."""

    benchmark: str
    reason: str
    failed: bool = False
    """True if it should have worked, which makes the result partial; False if this machine can't run it."""


class Note(Value):
    """Something that a reader of the figures should know."""

    text: str


class Table(Value):
    """A suite's own view of its figures, for the terminal and the report."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


class StoredArtifact(Value):
    file: str
    title: str

    @property
    def is_picture(self) -> bool:
        return self.file.endswith((".png", ".svg"))


class Placement(Value):
    """Where a swept result stands in the history."""

    revision: str
    time: AwareDatetime
    """The revision's date."""


class Result(Document):
    run: str
    suite: str
    attempt: str
    """Names its folder; later tries sort later."""
    status: Status
    reason: str | None = None
    started: AwareDatetime
    finished: AwareDatetime
    testbed: Testbed
    subject: Subject = Subject()
    measurements: tuple[Measurement, ...] = ()
    omissions: tuple[Omission, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """Mistakes in the settings that did not stop it."""
    tables: tuple[Table, ...] = ()
    artifacts: tuple[StoredArtifact, ...] = ()
    profiles: tuple[StoredProfile, ...] = ()
    remembered: dict[str, str] = {}
    """Facts that later runs of the suite are given, such as the totals for an input."""
    circumstances: Circumstances = Circumstances()
    placement: Placement | None = None
    """Set by a sweep. `started` is still when it was measured."""

    @property
    def rank(self) -> tuple[int, str]:
        return rank(self.status, self.attempt)

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(sorted({each.target.label for each in self.measurements if each.target.label}))


@dataclass
class Results:
    """The try that counts for each suite of a run."""

    counted: dict[str, Result] = field(default_factory=dict)
    damaged: dict[str, str] = field(default_factory=dict)
    """Why a suite has a result that can't be read."""
