"""The released loops of rounds, searches and labs. The one driver and the one search now do their work."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

from nightbench.compat.rules import PairedTally
from nightbench.experiments.cause import CauseSearch, TracedCause
from nightbench.experiments.comparison import SideBySide
from nightbench.experiments.culprits import with_culprits, with_culprits_of_failures
from nightbench.experiments.failures import NewFailures, traced_failures
from nightbench.experiments.footprints import PairedFootprints
from nightbench.experiments.lab import NightLab
from nightbench.experiments.logbook import Logbook, RoundLog
from nightbench.experiments.pairing import Pairing
from nightbench.experiments.pairs import RoundValues, SideValues, rebuilt
from nightbench.experiments.rounds import Side, disagreement, one_round
from nightbench.experiments.screening import SuiteScreening
from nightbench.experiments.sweep.lab import SweepLab
from nightbench.experiments.sweep.records import SweepRecords
from nightbench.experiments.symptoms import Failures, Pins, Slowdowns, StepTrials, Symptoms
from nightbench.findings.references import Background
from nightbench.harness.caches import LAST_USED, is_finished, leased_folder
from nightbench.harness.deadline import Deadline
from nightbench.harness.environment import Environment
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.model.errors import NightbenchError, TimedOut
from nightbench.model.experiment import Case, Commit, Comparison, Experiment, unqualified
from nightbench.model.history import Origin
from nightbench.model.result import Omission
from nightbench.model.rounds import SIDES, Builds, Obstacle
from nightbench.model.subject import Subject
from nightbench.model.sweep import DatedRevision, PairRecord
from nightbench.store.index import load_history
from nightbench.suites.contract import Selection

Values = tuple[Mapping[Case, float], str]


def _into(tally: PairedTally, comparison: SideBySide, find_cause: bool, enough: Callable[[], bool]) -> Experiment:
    """Run the comparison, and leave its rounds in the tally."""

    def fill() -> None:
        cases = {case: each for case, each in comparison.pairing.cases.items() if each.pairs}
        tally.metrics = {case: each.metric for case, each in cases.items()}
        tally._pairs |= {case: each.pairs for case, each in cases.items()}
        tally.rounds = max((len(each.pairs) for each in cases.values()), default=0)
        tally.slower, tally.broken = (
            {case for case, each in cases.items() if each.outcome == "worse"},
            comparison.broken(),
        )
        found = (comparison.pairing.comparison(each) for each in cases.values() if not each.wants_rounds)
        tally.decided = {each.case: each for each in found if each}

    def stop_if_enough() -> None:
        fill()
        if enough():
            raise TimedOut

    comparison.effects, comparison.before_each_round = tally.effects, stop_if_enough
    experiment = comparison.run(find_cause)
    fill()
    return experiment


def paired_rounds(
    base: BuiltSubject,
    head: BuiltSubject,
    selection: Selection,
    tally: PairedTally,
    enough: Callable[[], bool] = lambda: False,
) -> list[str]:
    return list(_into(tally, SideBySide(base, head, selection, tally.policy()), False, enough).notes)


def verdicts(
    base: BuiltSubject, head: BuiltSubject, selection: Selection, tally: PairedTally, *, find_cause: bool = True
) -> Experiment:
    return run_experiment(base, head, selection, tally, find_cause=False)


def run_experiment(
    base: BuiltSubject, head: BuiltSubject, selection: Selection, tally: PairedTally, *, find_cause: bool = True
) -> Experiment:
    clock = Deadline(0)
    found = _into(tally, SideBySide(base, head, selection, tally.policy()), find_cause, lambda: False)
    return found.but(seconds=clock.spent)


def paired_rounds_on(
    bench: Bench,
    base: Environment,
    head: Environment,
    selection: Selection,
    tally: PairedTally,
    enough: Callable[[], bool] = lambda: False,
) -> list[str]:
    return paired_rounds(BuiltSubject(bench, base), BuiltSubject(bench, head), selection, tally, enough)


def run_experiment_on(
    bench: Bench,
    base: Environment,
    head: Environment,
    selection: Selection,
    tally: PairedTally,
    *,
    find_cause: bool = True,
) -> Experiment:
    return run_experiment(BuiltSubject(bench, base), BuiltSubject(bench, head), selection, tally, find_cause=find_cause)


def broken_cases(base: Side, head: Side) -> dict[Case, str]:
    reasons = {each.benchmark: each.reason for each in head.omitted if each.failed}
    missing = (case for case in base.found if case not in head.found)
    found = {case: reasons.get(unqualified(case[0])) or reasons.get(head.bench.suite.name) for case in missing}
    return {case: reason for case, reason in found.items() if reason}


def with_causes(
    bench: Bench,
    experiment: Experiment,
    worse: Sequence[Comparison],
    sides: Sequence[BuiltSubject] = (),
    were_built: bool = True,
) -> Experiment:
    found = with_culprits(StepTrials(bench), experiment.but(culprits=(), profiles=()), worse, sides, were_built)
    return found.but(culprits=experiment.culprits + found.culprits, profiles=experiment.profiles + found.profiles)


def with_causes_of_failures(
    bench: Bench, experiment: Experiment, broken: Sequence[Case], were_built: bool
) -> Experiment:
    return with_culprits_of_failures(StepTrials(bench), experiment, broken, were_built)


class Failure(NamedTuple):
    benchmark: str
    metric: str

    @property
    def case(self) -> Case:
        return self.benchmark, self.metric


Symptom = TypeVar("Symptom", Comparison, Failure)


@dataclass(frozen=True)
class Cause(Generic[Symptom]):
    package: str
    before: Pins
    after: Pins
    cases: tuple[Symptom, ...]
    commits: tuple[Commit, ...] = ()
    gradual: bool = False
    releases: tuple[str, ...] = ()


@dataclass
class Bisection(Generic[Symptom]):
    bench: Bench
    base: Subject
    head: Subject
    notes: list[str] = field(default_factory=list)
    were_built: bool = False

    verb = "slows down"

    def _causes(self, symptoms: Symptoms, given: Sequence[Symptom]) -> list[Cause[Symptom]]:
        def as_released(found: TracedCause) -> Cause[Symptom]:
            cases = tuple(each for case in found.cases for each in given if each.case == case)
            commits = tuple(each.commit for each in found.steps if each.commit)
            releases = tuple(each.release for each in found.steps if each.release)
            return Cause(found.package, found.before, found.after, cases, commits, found.gradual, releases)

        return list(map(as_released, CauseSearch(symptoms, self.base, self.head, self.were_built).causes()))


class Search(Bisection[Comparison]):
    def causes(self, worse: Sequence[Comparison]) -> list[Cause[Comparison]]:
        return self._causes(Slowdowns(StepTrials(self.bench), self.notes, worse), worse)


class FailureSearch(Bisection[Failure]):
    verb = "fails"

    def causes(self, broken: Sequence[Case]) -> list[Cause[Failure]]:
        return self._causes(Failures(StepTrials(self.bench), self.notes, broken), [Failure(*each) for each in broken])


class Lab(Protocol):
    @property
    def remaining(self) -> float: ...

    def build(self, origin: Origin) -> None: ...

    def measure(self, origins: Sequence[Origin], cases: frozenset[Case]) -> list[Values]: ...

    def explain(self, experiment: Experiment, base: Origin, worse: Sequence[Comparison]) -> Experiment: ...


class BenchLab(NightLab):
    def __init__(self, bench: Bench, head: Origin) -> None:
        super().__init__(bench, load_history(bench.context.store, save=False), head, Logbook())
        self._sides: dict[str, BuiltSubject] = {}

    def build(self, origin: Origin) -> None:
        if origin.run not in self._sides:
            self._sides[origin.run] = rebuilt(self.bench, self.subject(origin))

    def round(self, origins: Sequence[Origin], cases: frozenset[Case]) -> Sequence[Side]:
        return one_round([Side(*self._sides[origin.run]) for origin in origins], Selection(exactly=cases))

    def measure(self, origins: Sequence[Origin], cases: frozenset[Case]) -> list[Values]:
        sides = self.round(origins, cases)
        if difference := disagreement(sides[0], sides[-1]):
            return [({}, difference) for _ in sides]
        return [
            ({case: each.value for case, each in side.found.items()}, side.omitted[0].reason if side.omitted else "")
            for side in sides
        ]


def trace_failures(bench: Bench, failures: NewFailures) -> Experiment:
    return traced_failures(BenchLab(bench, failures.tonight), failures)


@dataclass
class _PairInALab:
    lab: Lab
    origins: Sequence[Origin]
    measures_all = False
    gives_all_metrics = False

    def build(self, afresh: bool) -> Builds | Obstacle:
        for side, origin in zip(SIDES, self.origins, strict=True):
            try:
                self.lab.build(origin)
            except TimedOut:
                raise
            except NightbenchError as error:
                return Obstacle(side=side, reason=str(error), is_in_the_build=True)
        return Builds()

    def footprints(self, benchmarks: Collection[str]) -> PairedFootprints:
        return PairedFootprints()

    def round(self, selection: Selection) -> RoundValues:
        start = self.lab.remaining
        base, head = (
            SideValues(values, omissions=(Omission(benchmark="", reason=why, failed=True),) if why else ())
            for values, why in self.lab.measure(self.origins, selection.exactly or frozenset())
        )
        return RoundValues(base, head, start - self.lab.remaining)


@dataclass
class _WithPairings:
    lab: Lab
    head: Origin

    @property
    def remaining(self) -> float:
        return self.lab.remaining

    def pairing(self, base: Origin) -> Pairing:
        return Pairing(_PairInALab(self.lab, [base, self.head]), RoundLog())

    def explain(self, experiment: Experiment, base: Origin, worse: Sequence[Comparison]) -> Experiment:
        return self.lab.explain(experiment, base, worse)


class Screening(SuiteScreening):
    def __init__(
        self, background: Background, suite: str, earlier: Iterable[tuple[Origin, Experiment]], lab: Lab, effect: float
    ) -> None:
        head = background.whole.blocks[background.run, suite].origin
        super().__init__(background, suite, earlier, _WithPairings(lab, head), effect)


def sweep_round(self: SweepLab, revisions: Sequence[DatedRevision], selection: Selection) -> Sequence[Side] | None:
    sides = []
    for revision in revisions:
        with self._skipping(revision):
            record = self.records.revision(revision)
            assert record
            bench, environment = self._rebuilt(revision, record)
            sides.append(
                Side(replace(bench, deadline=Deadline(len(revisions) * bench.suite.settings.timeout)), environment)
            )
    return one_round(sides, selection) if len(sides) == len(revisions) else None


def sweep_pair(self: SweepRecords, before: DatedRevision, after: DatedRevision) -> PairRecord:
    found = self.store.find_intact(self._key(before, after), PairRecord)
    return found if found and found.started >= self.since else PairRecord(started=datetime.now(UTC))


def keep_sweep_pair(self: SweepRecords, before: DatedRevision, after: DatedRevision, record: PairRecord) -> None:
    self.store.put(self._key(before, after), record)


def cached_folder(folder: Path, make: Callable[[Path], None], needs: str = LAST_USED) -> Path:
    return leased_folder(folder, make, lambda each: is_finished(each, needs)).folder
