"""What was measured to check a change. None of it is ever a point of a series."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, Self, TypeVar

from pydantic import AwareDatetime

from nightbench.model.document import Document, Value, digest
from nightbench.model.lines import ChangedLines
from nightbench.model.measurement import INSTRUCTIONS, Measurement, Metric, factor
from nightbench.model.profile import FrameGrowth, Profile, ProfileUnit, StageChange
from nightbench.model.series import Series
from nightbench.model.subject import Subject, VersionChange

Verdict = Literal["worse", "better", "same", "cleared", "inconclusive"]
CaseOutcome = Literal["undecided", "bounded", "cleared", "worse", "better"]
LOOSE_BOUND = 0.10
"""The slowdown that a bounded case rules out."""
Outcome = Literal[CaseOutcome, "same code", "no base"]
"""Of screening a case. `no base` means that its reference can't be built, or can't run it."""

Case = tuple[str, str]
"""A benchmark and the name of one of its metrics. Where that is ambiguous, the benchmark's name is `qualified`."""

_MOST_AUTHORS = 8

Measured = TypeVar("Measured", Measurement, Series)


def qualified(benchmark: str, qualifier: str) -> str:
    return f"{benchmark} ⟨{qualifier}⟩" if qualifier else benchmark


def unqualified(name: str) -> str:
    return name.rpartition(" ⟨")[0] or name if name.endswith("⟩") else name


def with_qualifiers(measured: Sequence[Measured]) -> Iterator[tuple[Measured, str]]:
    """Each with its parameters and target as text if another has the same benchmark and metric, else with ""."""
    names = Counter((each.benchmark, each.metric.name) for each in measured)
    for each in measured:
        yield each, qualifier_of(each) if names[each.benchmark, each.metric.name] > 1 else ""


def qualifier_of(measured: Measurement | Series) -> str:
    # A night adds the preset to the parameters, and an experiment's rounds do not.
    parts = [f"{key}={value}" for key, value in sorted(measured.parameters.items()) if key != "preset"]
    return ", ".join(filter(None, [*parts, measured.target.name])) or "no parameters"


def by_case(measurements: Sequence[Measurement]) -> dict[Case, Measurement]:
    return {(qualified(each.benchmark, text), each.metric.name): each for each, text in with_qualifiers(measurements)}


class Comparison(Value):
    benchmark: str
    metric: str
    unit: str
    base: float
    head: float
    """The median of the base's rounds, and that times the ratio."""
    ratio: float | None
    """Head over base; None if the base is zero and the head is not."""
    interval: tuple[float, float] | None
    """Of 95%. None while it is too wide to be of use."""
    verdict: Verdict
    rounds: int
    bound: float | None = None
    """The slowdown that its rounds rule out, as a share: the minimum effect, or `LOOSE_BOUND`."""
    resolution: float | None = None
    """The metric's, if that is more than the minimum effect, and so sets the bound in its place."""
    is_cleared: bool = False
    """Whether the bound is the tight one. It is `same` only if as large an improvement is ruled out too."""
    is_too_noisy: bool = False
    basis: Literal["rounds", "same code"] = "rounds"
    """With `same code`, both sides have one footprint. Its figures are then of too few rounds to mean anything."""
    footprint_missed: bool = False
    """Whether it changed although its footprint says that it could not."""

    @property
    def case(self) -> Case:
        return self.benchmark, self.metric

    @property
    def is_change(self) -> bool:
        return self.verdict in ("worse", "better")

    @property
    def size(self) -> float:
        return factor(self.base, self.head)


_OF_SOMETHING_MISSING = ("ImportError", "ModuleNotFoundError", "AttributeError", "TypeError")


class OneSided(Value):
    """A case that ran on one side only."""

    benchmark: str
    metric: str
    side: Literal["base", "head"]
    reason: str | None = None
    """Why it did not run on the other side, if that is known."""

    @property
    def is_new(self) -> bool:
        """Whether it asks for something that the base does not have."""
        return self.side == "head" and (self.reason or "").startswith(_OF_SOMETHING_MISSING)


class Commit(Value):
    id: str
    title: str
    author: str = ""
    link: str | None = None
    """Its page, if the repository's host is a known one."""

    def __str__(self) -> str:
        return f"{self.id[:10]} “{self.title}”" + (f" by {self.author}" if self.author else "")


class Culprit(VersionChange):
    commits: tuple[Commit, ...] = ()
    """For a git subject: the commit, or all those that could not be told apart."""
    cases: tuple[Case, ...] = ()
    """What it explains."""
    releases: tuple[str, ...] = ()
    """For a package from an index: the first bad release, or all those that could not be told apart."""
    first_bad: str | None = None
    """That release, if it is a single one."""
    last_good: str | None = None
    """The release before those."""
    lines: tuple[ChangedLines, ...] = ()
    frames: tuple[FrameGrowth, ...] = ()
    frames_unit: ProfileUnit = "s"
    allocations: tuple[FrameGrowth, ...] = ()
    stages: tuple[StageChange, ...] = ()
    breaks: bool = False
    """True if it makes its cases fail, and not slow down."""
    improves: bool = False
    """True if it makes them better."""
    command: str = ""
    """Reproduces the slowdown."""
    gradual: bool = False
    """True if no single commit or release explains it. It then holds all those over which it added up."""
    yanked: tuple[str, ...] = ()
    """Those of its releases that the index has withdrawn."""
    edits: tuple[str, ...] = ()
    """In words: the uncommitted changes that it holds beside its commits, or instead of any."""

    @property
    def step(self) -> str:
        """Tells it from other culprits in the same package."""
        return " ".join([*(each.id for each in self.commits[-1:]), *self.releases[-1:], *self.edits])

    def release_name(self, version: str) -> str:
        return f"{version} (yanked)" if version in self.yanked else version

    def __str__(self) -> str:
        change, also = super().__str__(), "".join(f", or {each}" for each in self.edits)
        word, steps = (
            ("commit", self.commits) if self.commits else ("release", [*map(self.release_name, self.releases)])
        )
        if not steps:
            return f"{change}, {' or '.join(self.edits)}" if self.edits else change
        if self.gradual:
            return f"{change}, no single {word}: it added up over {len(steps) + len(self.edits)}, up to {steps[-1]}"
        if len(self.commits) > 1:
            authors = list(dict.fromkeys(each.author for each in self.commits if each.author))
            more = f" and {len(authors) - _MOST_AUTHORS} more" if len(authors) > _MOST_AUTHORS else ""
            by = f", by {', '.join(authors[:_MOST_AUTHORS])}{more}" if authors else ""
            ends = f"from {self.commits[0].id[:10]} to {self.commits[-1].id[:10]}"
            return f"{change}, one of {len(steps)} commits {ends}{by}{also}"
        if len(steps) > 1:
            return f"{change}, one of {len(steps)} releases from {steps[0]} to {steps[-1]}"
        if self.commits:
            return f"{change}, commit {steps[0]}{also}"
        is_narrower = self.yanked or (self.last_good, self.first_bad) != (self.base, self.head)
        return f"{change}, first {'better' if self.improves else 'bad'} release {steps[0]}" if is_narrower else change

    @property
    def link(self) -> str | None:
        return self.commits[0].link if len(self.commits) == 1 else None


def profile_unit(metric: str, unit: str) -> Literal["s", "B"] | None:
    """The unit of the profile that can explain a change of this metric, if any can."""
    if unit in ("s", INSTRUCTIONS.unit) or unit.endswith("/s"):
        return "s"
    return "B" if unit == "B" and not Metric(name=metric, unit=unit).is_counted else None


def profile_key(package: str, unit: str | None, step: str = "") -> str:
    return f"{package} {unit or 'other'} {step}".strip()


class ProfilePair(Value):
    package: str
    """The culprit that it shows, or "" if there is none."""
    base: Profile
    head: Profile
    step: str = ""
    """That culprit's."""
    lines: tuple[ChangedLines, ...] | None = None
    """None if there was no source to look at."""

    @property
    def key(self) -> str:
        return profile_key(self.package, "B" if self.head.unit == "B" else "s", self.step)

    @property
    def file(self) -> str:
        return f"cause-{digest(self.base.stacks, self.head.stacks)}.svg"

    @property
    def title(self) -> str:
        what = self.head.process + (", memory at the peak" if self.head.is_of_the_peak else "")
        return f"{self.head.benchmark} ({what})" + (f": what {self.package} changed" if self.package else "")


def lines_of(pairs: Iterable[ProfilePair]) -> tuple[ChangedLines, ...]:
    """A function that took both more time and more memory stands once."""
    found: dict[tuple[str, str], ChangedLines] = {}
    for each in (each for pair in pairs for each in pair.lines or ()):
        found.setdefault((each.file, each.function), each)
    return tuple(found.values())


class Repeat(Value):
    """A case measured again under an unchanged subject, with one value for each round."""

    benchmark: str
    metric: str
    values: tuple[float, ...]


class FootprintRounds(Value):
    """A case's rounds between two footprints. They count for any two subjects that have those."""

    footprints: tuple[str, str]
    pairs: tuple[tuple[float, float], ...] = ()
    until: AwareDatetime | None = None
    """The time of the last of them."""


class Screened(Value):
    """How far the screening of one series has come."""

    series: str
    outcome: Outcome
    comparison: Comparison | None = None
    bound: float | None = None
    """The slowdown that its rounds rule out, as a share."""
    with_old_builds: Comparison | None = None
    """The change that it showed until both sides were built afresh."""
    nights_without_a_base: int | None = None
    """For `no base`: on how many nights in a row."""
    is_new: bool = True
    """Whether it had any of its rounds that night."""
    pairs: tuple[tuple[float, float], ...] = ()
    fresh_from: int | None = None
    """Before format 3, which logs rounds apart: those of an undecided one, and where its fresh rounds began."""
    fits: tuple[float, ...] = ()
    seconds: float | None = None
    """What its rounds suggest and what one takes, which set its place in the next screening."""
    kept: FootprintRounds | None = None
    is_reached: bool | None = None
    """Whether what has changed since the screening before is in its footprint. None if it has none."""
    jump: float = 0
    """The largest jump of its own point that its rounds have answered for, in minimum effects."""
    checked: str = ""
    """The last run in which it had rounds. The same code is checked in that order."""


class Experiment(Document):
    format: int = 3
    suite: str
    base_suite: str | None = None
    """Set if the base is another suite or variant."""
    attempt: str = ""
    """The try of the suite that it checks."""
    cases: tuple[Case, ...] = ()
    """The suspects that it was meant to check."""
    base: Subject | None = None
    head: Subject | None = None
    comparisons: tuple[Comparison, ...] = ()
    culprits: tuple[Culprit, ...] = ()
    improvements: tuple[Culprit, ...] = ()
    """The causes of what a screening found better, as far as the budget that was left has traced them."""
    profiles: tuple[ProfilePair, ...] = ()
    repeats: tuple[Repeat, ...] = ()
    notes: tuple[str, ...] = ()
    """What kept it from an answer: the budget, a step that would not build, no single package."""
    command: str = ""
    seconds: float = 0
    reference: str | None = None
    """For a screening: the run whose subject is the base."""
    screened: tuple[Screened, ...] = ()
    unprofiled: dict[str, str] = {}
    """Why a slowdown has no flame graph, by its `profile_key`."""
    failures: dict[str, str] = {}
    """The benchmarks that run on the base and fail on the head, each with the reason."""
    checks_recovery: bool = False
    """True if the base is the subject from before an open finding, and not the series' present reference."""
    one_sided: tuple[OneSided, ...] = ()
    unexplained: tuple[Case, ...] = ()
    """The slowdowns whose search for a cause, or whose profiling, has not finished. The next night goes on with it."""
    recent: str | None = None
    """A run between the base's and this one, whose subject the search tries first."""
    continues: str | None = None
    """For an experiment that does so: the run that confirmed them."""
    warnings: tuple[str, ...] = ()
    """What the night's message must say: a side that would not build or run, or a screening that failed."""
    disagreement: str | None = None
    """How the two sides' answers differ, if they do. That is a failure of the suite."""
    toolchain_changes: tuple[VersionChange, ...] = ()
    """What building both sides afresh has changed."""
    files: tuple[str, str] | None = None
    """For a screening: a digest of each side's files and settings."""

    def without_loose_clearings(self, series: Mapping[str, Series], effect: float) -> Self:
        """Before format 3, a series that was too noisy to tell was cleared."""

        def strict(each: Screened) -> Screened:
            own = series[each.series].metric.minimum_effect if each.series in series else None
            if each.outcome != "cleared" or (each.bound or 0) <= (own or effect):
                return each
            comparison = each.comparison and each.comparison.but(verdict="inconclusive")
            return each.but(outcome="undecided", comparison=comparison, bound=None)

        return self if self.format >= 3 else self.but(screened=tuple(map(strict, self.screened)))

    @property
    def worse(self) -> list[Comparison]:
        return [each for each in self.comparisons if each.verdict == "worse"]
