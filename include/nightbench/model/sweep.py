"""A sweep: the measuring of past releases or commits, into the nightly's own series."""

from pydantic import AwareDatetime

from nightbench.model.document import Document, Value
from nightbench.model.experiment import Case, Commit, Comparison
from nightbench.model.measurement import Measurement
from nightbench.model.result import Omission
from nightbench.model.run import Preset, run_id
from nightbench.model.subject import Subject, VersionChange


class SweepRequest(Value):
    suite: str
    releases: str | None = None
    """Such as "joblib>=1.3". A bare range means the subject's first package."""
    commits: str | None = None
    """Such as "v1.0..main", as git reads it."""
    steps: int | None = None
    """How many revisions to spread evenly over the range. By default, all are measured."""
    only: tuple[str, ...] = ()
    preset: Preset = "smoke"
    force: bool = False
    """Whether to measure again what earlier sweeps have measured."""


class DatedRevision(Value):
    """A release or a commit, with the date at which its points are placed."""

    time: AwareDatetime
    package: str = ""
    version: str = ""
    commit: Commit | None = None
    yanked: bool = False

    @property
    def key(self) -> str:
        return self.commit.id if self.commit else f"{self.package}=={self.version}"

    @property
    def name(self) -> str:
        return self.commit.id[:10] if self.commit else f"{self.package} {self.version}"

    def __str__(self) -> str:
        return str(self.commit) if self.commit else self.name + (" (yanked)" if self.yanked else "")


class ConfirmedStep(Value):
    """A change between two revisions, which paired rounds have confirmed."""

    before: DatedRevision
    after: DatedRevision
    among: int = 1
    """How many revisions, ending with `after`, could not be told apart."""
    comparisons: tuple[Comparison, ...]
    other_changes: tuple[VersionChange, ...] = ()
    """What differs between the two subjects besides the revision."""


class Sweep(Document):
    """What a sweep set out to measure and, once it has finished, what it found."""

    id: str = ""
    """The same for the same request, work and testbed."""
    request: SweepRequest
    started: AwareDatetime
    testbed: str = ""
    scope: str = ""
    """The preset, if the suite's work depends on that."""
    revisions: tuple[DatedRevision, ...]
    """The whole range, oldest first."""
    spread: tuple[int, ...]
    """The places of the revisions that are measured first."""
    skipped: dict[str, str] = {}
    """By a revision's key: why it can't be built or run."""
    finished: AwareDatetime | None = None
    steps: tuple[ConfirmedStep, ...] = ()
    notes: tuple[str, ...] = ()
    measured: int = 0
    """How many revisions it measured itself, rather than found measured."""
    placed: int = 0
    """How many of the range's revisions have points from it or from an earlier sweep."""

    def run_of(self, revision: DatedRevision) -> str:
        """The run that holds the revision's points."""
        return run_id(revision.time, f"sweep {self.request.suite} {self.testbed} {self.scope} {revision.key}")


class SweepProgress(Value):
    sweep: Sweep
    doing: str
    measured: frozenset[str]
    """The keys of the revisions that have had a round."""


class Stint(Value):
    """One revision's share of a round."""

    stage: str
    only: tuple[str, ...]
    started: AwareDatetime
    seconds: float
    measurements: tuple[Measurement, ...]
    omissions: tuple[Omission, ...] = ()


class RevisionRecord(Document):
    """All that sweeps have measured of one revision, so that none of it is measured twice."""

    format: int = 3
    """Before that, its subject lacks the parts that `Circumstances.pins_settings` stands for."""
    subject: Subject
    of_its_day: bool = False
    """Whether it has the dependencies of its own date, because today's would not do."""
    stints: tuple[Stint, ...] = ()


class PairRecord(Document):
    """The paired rounds of two revisions, as they were kept before format 3."""

    started: AwareDatetime
    values: tuple[tuple[Case, tuple[tuple[float, float] | None, ...]], ...] = ()
    """For each case, each round's two values, or None if a side gave none."""
    disagreement: str | None = None
