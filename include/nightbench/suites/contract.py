"""What a suite is given, and what it gives back. A suite never touches the history or the findings."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from pydantic import BeforeValidator, Field, ValidationInfo

from nightbench.harness.contents import Contents
from nightbench.harness.deadline import Deadline
from nightbench.harness.environment import Environment
from nightbench.harness.processes import Workspace
from nightbench.harness.worker import Message, run_worker
from nightbench.model.connection import Connections, no_connections
from nightbench.model.credentials import secrets_in
from nightbench.model.experiment import Case, unqualified
from nightbench.model.footprint import Footprints
from nightbench.model.mail import Recipients
from nightbench.model.measurement import Measurement
from nightbench.model.profile import Profile
from nightbench.model.result import Note, Omission, Table
from nightbench.model.run import Preset
from nightbench.model.section import Duration, Section, absolute_path
from nightbench.store.access import S3Access
from nightbench.suites.rules import Rule

EMPTY = '""'
"""Stands for an empty value in a table, such as a variable that is set to nothing, since "" removes the key."""
IMPORTED_ENVIRONMENT = "imported environment"
"""In `Job.memory`: the name that asv's environment has in the suite's imported history, if it has one."""


class Owners(Section):
    """`[suites.<name>.notify]`: who gets this suite's news, besides the whole team."""

    to: Recipients = ()


class SuiteSettings(Section):
    enabled: bool = True
    timeout: Duration = Field(default=3600, gt=0)
    retries: int = Field(default=1, ge=0)
    """How often Airflow tries a failed suite again."""
    rules: tuple[Rule, ...] = ()
    notify: Owners = Owners()
    pass_env: tuple[Annotated[str, Field(pattern=r"^[^=\s]+$")], ...] | None = None
    """Names or globs of the secret variables that its build and its measured code get."""
    queue: str | None = Field(default=None, pattern=r"^[\w.-]{1,64}$")
    """The Airflow queue that measures it and runs its experiments."""
    testbed: str | None = Field(default=None, min_length=1)

    logins: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """For each key that names a server, the keys that log in to it. A variant on another server doesn't get those."""

    def secrets(self) -> set[str]:
        """What to mask in errors, besides the secrets that the environment is known to hold."""
        passed = (value for name, value in os.environ.items() if name in (self.pass_env or ()))
        return {*passed, *secrets_in({name: value for name, value in self if isinstance(value, dict)})}


def _read_subject(value: object, info: ValidationInfo) -> object:
    if isinstance(value, str):
        if "/" not in value or "://" in value:
            raise ValueError(f"give a list of requirements, such as [{value!r}], or the path of an interpreter")
        return Path(str(absolute_path(value, info)))
    if isinstance(value, list):
        if any(not isinstance(line, str) or line.lstrip().startswith("-") or "\n" in line for line in value):
            raise ValueError("each item must be one requirement, git URL or local path")
        return tuple(absolute_path(line, info) if line.startswith((".", "~")) else line for line in value)
    return value


def _read_python(value: object, info: ValidationInfo) -> object:
    if not isinstance(value, str) or not value.strip() or value.startswith("-"):
        raise ValueError('give a version in quotes, such as "3.12", or the path of an interpreter')
    return absolute_path(value, info) if "/" in value else value.strip()


SubjectSetting = Annotated[tuple[str, ...] | Path | None, BeforeValidator(_read_subject)]


class SubjectSettings(SuiteSettings):
    """For a suite whose subject can be built again, and can therefore be screened and bisected."""

    subject: SubjectSetting = None
    """Requirements, resolved afresh each night, or an interpreter. By default, nightbench's own environment."""
    python: Annotated[str, BeforeValidator(_read_python)] | None = None
    """A version or an interpreter to build the subject on. By default, nightbench's own."""
    footprints: bool = True
    """Whether a benchmark that runs the same code on both sides goes without rounds."""

    part_keys: ClassVar[tuple[str, ...]] = ("python",)
    """The settings that belong to the subject besides its packages. Each can be a culprit."""

    def parts(self) -> dict[str, str]:
        """The values of those that are set, by key. Each key of a table is a part of its own."""
        found: dict[str, str] = {}
        for key in self.part_keys:
            value = getattr(self, key)
            inner = {f"{key}.{name}": each for name, each in value.items()} if isinstance(value, dict) else {key: value}
            found |= {name: str(each) or EMPTY for name, each in inner.items() if each is not None}
        return found

    @property
    def repository(self) -> str | None:
        """The address of a git repository to check out at the part `ref`, and to build with the part `build`."""
        return None

    def build_variables(self) -> dict[str, str]:
        return {}


@dataclass(frozen=True)
class Artifact:
    """A file to keep with the result. The report shows PNG and SVG files, and links to any other."""

    file: str
    """A plain name of letters, digits, dots, dashes and underscores."""
    title: str
    content: bytes


@dataclass(frozen=True)
class Components:
    """The versions of what is under test besides Python packages, such as a server."""

    versions: Mapping[str, str]


@dataclass(frozen=True)
class Remember:
    """A fact that later runs find in `Job.memory`. The first value stored under a key stays.

    For a fact that can change, make the key with `model.history.dated`: only the last of those is kept.
    """

    key: str
    value: str


@dataclass(frozen=True)
class Draft:
    """A measurement that will get more samples. It is stored only if the suite ends before it is finished."""

    measurement: Measurement


@dataclass(frozen=True)
class Turn:
    """A point at which a suite stands still until the other side of a paired round has come as far."""

    benchmark: str
    step: int
    place: str = ""
    """Both sides go through their benchmarks in the order of this, so they stay together where one lacks some."""

    @classmethod
    def of(cls, message: Message) -> Self:
        return cls(message["benchmark"], message["step"], message.get("place", ""))


@dataclass(frozen=True)
class Answer:
    """What the measured code computed. A comparison fails if its two sides give different answers under one key."""

    key: str
    what: str
    """A plural noun for the error, such as "totals"."""
    values: Mapping[str, object]


Event = Measurement | Draft | Turn | Answer | Omission | Note | Table | Artifact | Profile | Components | Remember


@dataclass(frozen=True)
class Selection:
    """Which benchmarks and metrics are asked for. By default, all."""

    globs: tuple[str, ...] = ()
    exactly: frozenset[tuple[str, str]] | None = None
    """Pairs of a benchmark and a metric's name, or "" for all of its metrics."""

    @classmethod
    def of(cls, cases: Iterable[Case]) -> Self:
        """What a suite must measure to give these cases."""
        return cls(exactly=frozenset((unqualified(name), metric) for name, metric in cases))

    def wants(self, benchmark: str, metric: str | None = None) -> bool:
        if self.exactly is not None:
            return any(benchmark == name and (not metric or wanted in ("", metric)) for name, wanted in self.exactly)
        return not self.globs or any(benchmark == glob or fnmatchcase(benchmark, glob) for glob in self.globs)

    def wanting_only(self, metric: str) -> set[str]:
        """The benchmarks of which nothing else is asked for."""
        cases = self.exactly or ()
        return {name for name, _ in cases} - {name for name, wanted in cases if wanted != metric}


@dataclass(frozen=True)
class Job:
    preset: Preset
    environment: Environment
    workspace: Workspace
    deadline: Deadline
    selection: Selection = Selection()
    """Measuring more than this is allowed where it can't be avoided; the rest is dropped."""
    brief: bool = False
    """One round of an experiment: the same work, few samples, and no plots or tables."""
    memory: Mapping[str, str] = field(default_factory=dict)
    deployment: str = "local"
    """Marks what this installation creates on a server that others use too."""
    s3: S3Access = field(default_factory=S3Access)
    connections: Connections = no_connections
    submit_spark: Callable[[Any], None] | None = None
    """Set by the DAG's Spark operator. Without it, a suite runs spark-submit itself."""
    in_turns: bool = False
    """One side of a paired round. The suite may yield `Turn` around its timed calls."""
    pass_env: Collection[str] = ()
    """Globs of the secret variables that a worker gets."""
    one_sample: bool = False
    """Whether a brief job needs only one sample of each case."""
    tools: Callable[[Sequence[str]], Environment] | None = None
    """Builds packages on the subject's Python but apart from it, so that the subject stays as it is."""
    newest: Callable[[], Environment] | None = None
    """In an experiment, gives the newest subject. Its checkout holds the benchmarks that every side can run."""
    subject_only: bool = False
    """Whether only the subject is in question, so that the benchmarks outside `Suite.subject_prefix` are left out."""
    earlier_samples: Callable[[Measurement], Sequence[Sequence[float]]] = lambda _: ()
    """For plots: the samples of the last few nights of a measurement's series, oldest first."""

    def run_worker(
        self,
        worker: Path,
        request: Mapping[str, object],
        env: Mapping[str, str] | None = None,
        grace: float = 3,
        in_turns: bool = False,
    ) -> Iterator[Message]:
        """Run the package in the folder `worker` under the subject's interpreter; see harness/probe.py."""
        return run_worker(
            worker,
            request,
            environment=self.environment,
            workspace=self.workspace,
            deadline=self.deadline,
            env=env,
            grace=grace,
            in_turns=in_turns,
            pass_env=self.pass_env,
        )


S = TypeVar("S", bound=SuiteSettings)


class Suite(ABC, Generic[S]):
    """A family of benchmarks. Its module is imported whenever the DAGs are parsed, so heavy imports wait."""

    settings_type: ClassVar[type[SuiteSettings]] = SuiteSettings
    description: ClassVar[str] = ""
    needs: ClassVar[tuple[str, ...] | None] = ()
    """The packages that the measured code imports: added to every subject, and tracked. None means all."""
    scales_with_preset: ClassVar[bool] = True
    """If so, its smoke figures get series of their own."""
    repeatable: ClassVar[bool] = True
    """Whether measuring again tells anything new. A finished log stays what it is."""
    uses_spark: ClassVar[bool] = False
    follows_releases: ClassVar[bool] = True
    """Whether it exists to watch its packages' new releases, so that having no `subject` is worth a note."""
    judges_tails: ClassVar[bool] = True
    """If not, a case named after a high percentile is only shown, unless a rule says otherwise."""
    fails_alone: ClassVar[bool] = False
    """Whether a benchmark's failure never costs the benchmarks that come after it."""
    profiles_briefly: ClassVar[bool] = False
    """Whether a brief job's profile takes less time."""
    subject_prefix: ClassVar[str] = ""
    """The benchmarks whose names start so measure the subject. The others measure a server, and rest on repeats.

    A suite that has both is also run if its subject will not build; see `Environment.build_failure`.
    """

    def __init__(self, name: str, settings: S) -> None:
        self.name = name
        self.settings = settings

    @property
    def family(self) -> str:
        """Its name without the variant's."""
        return self.name.partition(".")[0]

    @abstractmethod
    def measure(self, job: Job) -> Iterator[Event]:
        """Yield each thing as soon as it is finished: an error or a kill loses only what comes later."""

    def benchmarks(self, job: Job) -> Iterable[str | Omission]:
        """The names of the selected benchmarks, and an omission for whatever can't be listed."""
        return ()

    @property
    def can_list(self) -> bool:
        """Whether `benchmarks` tells their names. If not, only measuring does."""
        return type(self).benchmarks is not Suite.benchmarks

    def profile(self, job: Job) -> Iterator[Event]:
        """Profiles of the selected benchmarks, in a pass apart from the timing."""
        return iter(())

    def allocations(self, job: Job, memray: Callable[[], Path]) -> Iterator[Event]:
        """Profiles of what the selected benchmarks hold at their peak. `memray()` gives a folder to import it from."""
        return iter(())

    def contents(self, job: Job) -> Contents:
        """The files that its benchmarks can depend on."""
        return Contents(job.environment)

    def footprints(self, job: Job, contents: Contents) -> Footprints:
        """Trace the selected benchmarks. Without this, each counts as depending on all of the contents."""
        return Footprints()

    @property
    def can_trace(self) -> bool:
        return type(self).footprints is not Suite.footprints

    def beyond_the_subject(self, job: Job) -> object:
        """What else its footprints depend on, and no trace shows. It is digested as JSON."""
        return self.benchmarks_version()

    def installs(self) -> tuple[str, ...] | None:
        """The packages to add to a subject that is built."""
        return self.needs

    @property
    def measures_all(self) -> bool:
        """Whether a round takes as long whichever of its cases are asked for. If not, the rounds' times will tell."""
        return False

    @property
    def gives_all_metrics(self) -> bool:
        """Whether measuring one metric of a benchmark gives its others at no cost."""
        return False

    def has_subject(self, job: Job) -> bool:
        """Whether the code that it measures is in the subject, and not on a server or a cluster."""
        return isinstance(self.settings, SubjectSettings)

    def benchmarks_version(self) -> str:
        """Changes when the benchmarks' own code does, if their `version` does not say so."""
        return "built-in"

    def diagnose(self, job: Job) -> str | None:
        """For `doctor`: say what was found in order, or raise NightbenchError with the cause and the remedy."""
        return None
