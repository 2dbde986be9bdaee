"""summary.json: all that a night has to say. The message and the night's page are rendered from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pydantic import AwareDatetime, Field

from nightbench.model.document import Document, Value
from nightbench.model.experiment import Culprit
from nightbench.model.finding import Coverage, Finding, State
from nightbench.model.measurement import Direction, Label, Target
from nightbench.model.result import Omission
from nightbench.model.run import AirflowRun, Preset, Trigger
from nightbench.model.subject import VersionChange

NightVerdict = Literal["ok", "regressed", "failed"]
SuiteStatus = Literal["ok", "partial", "failed", "skipped", "missing"]
Listing = Literal["new", "open", "suspects", "environment", "improvements", "resolved"]
Standing = Literal["steady", "not enough history", "suspected", "regressed", "improved", "undecided", "shown only"]


class Reading(Value):
    """Tonight's value of one series."""

    series: str
    benchmark: str
    metric: str
    unit: str
    better: Direction
    target: Target
    value: float = Field(description="The median of the samples.")
    spread: float | None = Field(description="Half the interquartile range, as a share of the value.")
    samples: int
    usual: float | None = Field(description="The median of up to ten earlier runs.")
    standing: Standing


class Reach(Value):
    """Which benchmarks run code that has changed since the night before."""

    benchmarks: tuple[str, ...]
    among: int = Field(description="The benchmarks that have a footprint on both nights.")


class SuiteSummary(Value):
    status: SuiteStatus
    reason: str | None = Field(default=None, description="Given unless the status is ok.")
    labels: tuple[Label, ...] = Field(default=(), description="Set if any figure is not from the user's real systems.")
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    omissions: tuple[Omission, ...] = ()
    seconds: float | None = None
    testbed: str | None = None
    earlier_testbed: str | None = Field(default=None, description="Set on a new testbed, where new series start.")
    changes: tuple[VersionChange, ...] = Field(default=(), description="Since the suite's run before this one.")
    readings: tuple[Reading, ...] = ()
    coverage: Coverage | None = None
    reach: Reach | None = Field(default=None, description="Of `changes`, if the benchmarks have footprints.")
    vanished: tuple[str, ...] = Field(default=(), description="Series of the last whole run that this one lacks.")
    culprits: tuple[Culprit, ...] = Field(default=(), description="What made benchmarks fail that used to run.")
    lost_reference: bool = Field(default=False, description="A reference would not build or run; `warnings` says why.")
    frozen: bool = Field(default=False, description="The settings let its subject never change.")

    @property
    def went_wrong(self) -> bool:
        return self.status not in ("ok", "skipped")


class Summary(Document):
    """One night of nightbench."""

    run: str
    started: AwareDatetime
    preset: Preset
    trigger: Trigger
    airflow: AirflowRun | None = None
    verdict: NightVerdict
    headline: str = Field(default="", description="The verdict in one sentence.")
    suites: dict[str, SuiteSummary]
    findings: tuple[Finding, ...] = Field(description="Those that are open, and those that opened or closed tonight.")
    dismissed: int = Field(default=0, description="Series that looked slower, and were not when measured again.")
    problems: tuple[str, ...] = Field(default=(), description="What failed besides suites.")
    notes: tuple[str, ...] = ()
    decisions: tuple[str, ...] = Field(
        default=(), description="The ids of those made between its analysis and its first report. No later one counts."
    )
    decided_since: dict[str, State] = Field(
        default={}, description="By finding: the state that later decisions had led to when it was last analysed."
    )
    undelivered: str | None = Field(default=None, description="Why its delivery failed, until a later try succeeds.")

    @property
    def unanswered(self) -> list[Finding]:
        """The confirmed slowdowns that this night saw, and that nobody had acknowledged, muted or accepted."""
        measured = {each.series for suite in self.suites.values() for each in suite.readings}
        confirmed = (each for each in self.findings if each.is_open and each.state == "confirmed")
        return [each for each in confirmed if any(shift.series.id in measured for shift in each.unrecovered)]

    def listed(self, section: Listing) -> list[Finding]:
        """A muted finding is in none of these, until it is resolved."""
        return [finding for finding in self.findings if _section(finding) == section]

    def findings_of(self, suite: str) -> list[Finding]:
        return in_suite(self.findings, suite)

    @property
    def announced(self) -> list[Finding]:
        """Those whose news the message carries."""
        return [finding for finding in self.findings if finding.news and _section(finding)]

    @property
    def has_news(self) -> bool:
        return (
            bool(self.announced)
            or self.verdict == "failed"
            or any(each.earlier_testbed or each.vanished or each.lost_reference for each in self.suites.values())
        )


def in_suite(findings: Iterable[Finding], suite: str) -> list[Finding]:
    """Those with a series in the suite, with only those series. An open one leaves out what has recovered."""
    parts = (
        each.but(
            shifts=tuple(s for s in (each.unrecovered if each.is_open else each.shifts) if s.series.suite == suite)
        )
        for each in findings
    )
    return [each for each in parts if each.shifts]


def _section(finding: Finding) -> Listing | None:
    if finding.kind != "regression":
        return "improvements" if finding.kind == "improvement" else "environment"
    if finding.state == "resolved":
        return "resolved"
    if finding.state in ("muted", "accepted"):
        return None
    if not finding.is_established:
        return "suspects"
    return "new" if finding.news else "open"


class Night(Value):
    """A line of the index of nights."""

    run: str
    verdict: NightVerdict
    headline: str
    preset: Preset
    trigger: Trigger
    labels: tuple[Label, ...] = ()
    undelivered: str | None = None


class Nights(Document):
    nights: tuple[Night, ...] = ()


class Receipt(Document):
    """Proof that a channel has had a night's message."""

    format: int = 2
    time: AwareDatetime
    subject: str
    recipients: tuple[str, ...] = ()
    failures: tuple[str, ...] | None = None
    """What the message said had failed; None if the night had not."""
    news: tuple[str, ...] = ()
    """The pieces of news that it carried."""


@dataclass(frozen=True)
class NightOutcome:
    summary: Summary
    undelivered: str | None = None
    """Why the message was not sent, if it should have been."""
