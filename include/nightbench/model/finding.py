"""Changes whose state lasts across nights, and people's decisions about them."""

from datetime import date
from typing import Literal, Self

from pydantic import AwareDatetime

from nightbench.model.document import Document, Value
from nightbench.model.experiment import Culprit
from nightbench.model.measurement import factor
from nightbench.model.series import Series
from nightbench.model.subject import VersionChange

State = Literal["suspected", "confirmed", "acknowledged", "muted", "accepted", "resolved"]
News = Literal["suspected", "new", "worsened", "resolved"]
Evidence = Literal["none", "repeated", "history", "experiment"]
Action = Literal["ack", "mute", "accept", "exclude", "include"]


class Decision(Document):
    id: str
    time: AwareDatetime
    action: Action
    about: str
    """A finding's id; for exclude and include, a run's."""
    who: str
    why: str = ""
    until: date | None = None
    """The day on which a mute ends."""


class Shift(Value):
    """How one series moved."""

    series: Series
    baseline: float
    """Pinned when the finding opens."""
    level: float
    """What it had moved to when it was last announced."""
    latest: float
    good_run: str
    first_run: str
    interval: tuple[float, float] | None = None
    """Of the ratio, from the paired comparison."""
    recovered: str | None = None
    """The run in which it was back at its baseline. From then on the series is free of this finding."""

    @property
    def ratio(self) -> float | None:
        return self.latest / self.baseline if self.baseline else None

    @property
    def size(self) -> float:
        return factor(self.baseline, self.level)


class Finding(Value):
    id: str
    kind: Literal["regression", "improvement"]
    state: State
    news: News | None = None
    """What this night has to announce about it."""
    evidence: Evidence
    remark: str = ""
    """Why it is not confirmed or has no culprit, or why it was closed."""
    opened: str
    closed: str | None = None
    """Runs."""
    shifts: tuple[Shift, ...]
    """Largest first."""
    culprits: tuple[Culprit, ...] = ()
    changes: tuple[VersionChange, ...] = ()
    """Whatever changed between the last good run and the first bad one."""
    command: str = ""
    flame_graph: str | None = None
    """The differential flame graph's path below reports/."""
    decisions: tuple[Decision, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.kind == "regression" and self.state not in ("accepted", "resolved")

    @property
    def is_established(self) -> bool:
        return self.evidence in ("history", "experiment")

    @property
    def unrecovered(self) -> tuple[Shift, ...]:
        return tuple(shift for shift in self.shifts if not shift.recovered)

    @property
    def worst(self) -> Shift:
        return self.shifts[0]


class Ledger(Document):
    """The state of all findings after one night."""

    run: str = ""
    findings: tuple[Finding, ...] = ()
    anchors: dict[str, str] = {}
    """By series id: the run at which its present level began. Earlier changes have been dealt with."""
    excluded: tuple[str, ...] = ()
    applied: tuple[str, ...] = ()
    """The decisions that it already reflects."""
    analysed: dict[str, str] = {}
    """By suite: the try that this night was judged on."""
    dismissed: tuple[str, ...] = ()
    """The series that were suspects this night and did not hold up."""

    def announced(self) -> Self:
        return self.but(findings=tuple(each.but(news=None) for each in self.findings))
