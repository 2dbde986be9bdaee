"""Changes whose state lasts across nights, the evidence for them, and people's decisions about them."""

from datetime import date
from typing import Literal, Self, get_args

from pydantic import AwareDatetime

from nightbench.model.document import Document, Value
from nightbench.model.experiment import Case, Culprit, qualified
from nightbench.model.lines import ChangedLines
from nightbench.model.measurement import factor
from nightbench.model.series import Series
from nightbench.model.subject import VersionChange

Kind = Literal["regression", "improvement", "environment"]
State = Literal["suspected", "confirmed", "acknowledged", "muted", "accepted", "resolved"]
News = Literal["suspected", "new", "worsened", "traced", "resolved"]
Evidence = Literal["none", "repeated", "history", "experiment", "limit"]
Triage = Literal["ack", "mute", "accept", "reopen"]
Action = Literal[Triage, "exclude", "include"]
Event = Literal["suspected", "confirmed", "worsened", "traced", "recovered", "dismissed", "merged", "withdrawn", Triage]


class Decision(Document):
    format: int = 2
    id: str
    time: AwareDatetime
    action: Action | Literal["undo"]
    about: str
    """A finding's id; for exclude and include, a run's."""
    who: str
    why: str = ""
    until: date | None = None
    """The day on which a mute ends."""
    after: str | None = None
    """The newest run that had been analysed. A replay applies the decision after that run's evidence."""
    shifts: dict[str, str] | None = None
    """The first run of each shift that it covers, by series: the finding's, or those that an exclusion withdraws."""
    undoes: str | None = None
    """For undo, the id of the decision that it takes back."""

    @property
    def position(self) -> str:
        """Sorts among run ids. Format 1 has only the time."""
        return f"{self.time:%Y%m%dT%H%M%S}" if self.after is None else self.after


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
    eased: float | None = None
    """The level since a partial recovery."""
    qualifier: str = ""
    """Its parameters and target, if another series of the run has the same benchmark and metric."""
    entry: int = 0
    """The index of the timeline entry that explains it."""
    searched_from: str | None = None
    """While the search for its cause is unfinished: the run whose experiment confirmed it."""
    points: tuple[float, float] | None = None
    """If its figures are an experiment's: the series' own points in the good run and in the first one."""

    @property
    def case(self) -> Case:
        return qualified(self.series.benchmark, self.qualifier), self.series.metric.name

    @property
    def changed(self) -> float:
        """The value to set beside the baseline: the latest or, once it has recovered, the level that it had."""
        return self.level if self.recovered else self.latest

    @property
    def ratio(self) -> float | None:
        return self.changed / self.baseline if self.baseline else None

    @property
    def is_worse(self) -> bool:
        return (self.level > self.baseline) == (self.series.metric.better == "lower")

    @property
    def size(self) -> float:
        return factor(self.baseline, self.level)


class Growth(Value):
    """How the size of a benchmark's data changed, from the last good run to the one that explains the shift."""

    name: str
    """The size's metric, such as "runs"."""
    unit: str
    base: float
    head: float


class Explanation(Value):
    """How a change is known, and what caused it."""

    evidence: Evidence
    remark: str = ""
    """Why it is not confirmed or has no culprit, or why it was closed."""
    culprits: tuple[Culprit, ...] = ()
    changes: tuple[VersionChange, ...] = ()
    """Whatever changed between the last good run and the first bad one."""
    growth: tuple[Growth, ...] = ()
    command: str = ""
    flame_graph: str | None = None
    """The differential flame graph's path below reports/."""
    lines_without_a_culprit: tuple[ChangedLines, ...] = ()

    @property
    def lines(self) -> tuple[ChangedLines, ...]:
        return tuple(each for culprit in self.culprits for each in culprit.lines) or self.lines_without_a_culprit

    @property
    def is_established(self) -> bool:
        return self.evidence in ("history", "experiment", "limit")


class TakenBack(Value):
    decision: Decision
    undo: Decision


class TimelineEntry(Value):
    """Something that happened to a finding."""

    event: Event
    run: str
    """For a decision, the newest run when it was made."""
    news: News | None = None
    explanation: Explanation | None = None
    remark: str = ""
    """Why it closed the finding."""
    undone: bool = False
    """True for a mute that has ended, a decision that was undone, and what an exclusion or its undoing took back."""
    taken_back: TakenBack | None = None
    """A decision that was undone is kept here, and no longer among the finding's decisions."""


class Finding(Explanation):
    """Its explanation is that of its first shift, and its state follows from its timeline."""

    id: str
    kind: Kind
    state: State
    news: News | None = None
    """What this night has to announce about it."""
    opened: str
    closed: str | None = None
    """Runs."""
    shifts: tuple[Shift, ...]
    """Largest first, except that a further slowdown goes to the front and a recovered series to the back."""
    decisions: tuple[Decision, ...] = ()
    timeline: tuple[TimelineEntry, ...] = ()
    earlier_anchors: dict[str, str] = {}
    """By series: the anchor that its acceptance replaced, or "" if there was none."""

    @property
    def is_open(self) -> bool:
        return self.kind == "regression" and self.state not in ("accepted", "resolved")

    @property
    def label(self) -> str:
        """Its state or, since only a regression goes through states, its kind."""
        return self.state if self.kind == "regression" else self.kind

    def evidence_of(self, shift: Shift) -> Evidence:
        explanation = self.timeline[shift.entry].explanation if self.timeline else None
        return (explanation or self).evidence

    @property
    def last_event(self) -> Event | None:
        return next((each.event for each in reversed(self.timeline) if not each.undone), None)

    @property
    def decided(self) -> dict[int, Decision]:
        """The decision behind each timeline entry that has one, by the entry's index, unless it was undone."""
        triage = get_args(Triage)
        entries = (n for n, each in enumerate(self.timeline) if each.event in triage and not each.taken_back)
        return dict(zip(entries, (each for each in self.decisions if each.action in triage), strict=False))

    @property
    def unrecovered(self) -> tuple[Shift, ...]:
        return tuple(shift for shift in self.shifts if not shift.recovered)

    @property
    def worst(self) -> Shift:
        return self.shifts[0]


class Observation(Value):
    """The changes of one night that have one explanation, and the finding that they belong to."""

    finding: str
    kind: Kind
    shifts: tuple[Shift, ...]
    explanation: Explanation
    quiet: bool = False
    """True for a suspicion that only waits for its experiment: it is listed, but is no news."""


class FollowUp(Value):
    """What one night showed of a series of an earlier finding."""

    finding: str
    series: str
    latest: float
    recovered: bool = False
    eased: tuple[str, float] | None = None
    """The first run and the level of a partial recovery."""


class LateCause(Value):
    """The end of a search that an earlier night began, for some series of a finding."""

    finding: str
    series: tuple[str, ...]
    explanation: Explanation
    split_as: str | None = None
    """The id of their own finding, if the others have another cause."""


class Coverage(Value):
    """What a night's verdict rests on, counted in judged series."""

    same_code: int = 0
    """Its footprint is the same under its reference and tonight's subject."""
    cleared: int = 0
    """An experiment ruled out a slowdown of the minimum effect."""
    precision: float | None = None
    worst_precision: float | None = None
    """The median and the largest of the slowdowns that those experiments rule out, as shares."""
    at_resolution: int = 0
    """The cleared series whose metric's resolution is more than the minimum effect. They enter no precision."""
    bounded: int = 0
    """An experiment ruled out a slowdown of 10%, and goes on."""
    changed: int = 0
    """An experiment found it slower or faster."""
    undecided: int = 0
    """The experiment can't tell yet."""
    too_noisy: int = 0
    """Those of the undecided that more rounds are unlikely to decide."""
    unchanged: int = 0
    """It has the same subject as its reference, so there was nothing to compare."""
    history: int = 0
    """It rests on the history alone."""


class NightEvidence(Document):
    """All that one night's measurements and experiments mean for the findings."""

    format: int = 3
    run: str
    analysed: dict[str, str] = {}
    observations: tuple[Observation, ...] = ()
    follow_ups: tuple[FollowUp, ...] = ()
    late_causes: tuple[LateCause, ...] = ()
    dismissed: tuple[str, ...] = ()
    cleared: tuple[str, ...] = ()
    turns: tuple[str, ...] = ()
    """In suites with many references: the series that were cleared, and those screened against their own reference."""
    references: dict[str, str] = {}
    """By series, for each reference that moved: the run whose subject it now is."""
    limits: dict[str, float | None] = {}
    """By series: the limit that it has gone past, or None once it is back within."""
    coverage: dict[str, Coverage] = {}
    undecided: tuple[str, ...] = ()
    ids: dict[str, str] = {}
    """By series: the finding that any analysis of this night put it in. The next analysis reuses those ids."""


class Ledger(Document):
    """All findings as they stood after one night. It can be rebuilt from the evidence and the decisions."""

    format: int = 3
    run: str = ""
    findings: tuple[Finding, ...] = ()
    anchors: dict[str, str] = {}
    """By series id: the run at which its present level began. Earlier changes have been dealt with."""
    references: dict[str, str] = {}
    """By series id: the run whose subject it is held to. Until that first moves, it is the series' first run."""
    cleared_at: dict[str, str] = {}
    last_turns: dict[str, str] = {}
    """By series id, where references take turns: the last run that cleared it, and its reference's last turn."""
    limits: dict[str, float] = {}
    """By series id: the limit that it is past."""
    coverage: dict[str, Coverage] = {}
    """This night's, by suite."""
    undecided: tuple[str, ...] = ()
    """The series whose experiment goes on next night."""
    excluded: tuple[str, ...] = ()
    applied: tuple[str, ...] = ()
    """The decisions that it already reflects."""
    waiting: tuple[Decision, ...] = ()
    """Those whose finding a night no longer shows since it was measured again. They apply if it comes back."""
    analysed: dict[str, str] = {}
    """By suite: the try that this night was judged on."""
    dismissed: tuple[str, ...] = ()
    """The series that were suspects this night and did not hold up."""

    def announced(self) -> Self:
        return self.but(findings=tuple(each.but(news=None) for each in self.findings))
