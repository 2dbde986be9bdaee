"""Rebuilds the subjects of stored runs, for a night's experiments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, cached_property

from nightbench.experiments.culprits import with_culprits
from nightbench.experiments.logbook import Logbook, RoundLog, stored_logbook
from nightbench.experiments.pairing import Pairing
from nightbench.experiments.pairs import BenchPair, rebuilt
from nightbench.experiments.shares import WHOLE, Share
from nightbench.experiments.symptoms import StepTrials
from nightbench.harness.caches import WillNotBuild
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.measuring.parts import measured_work
from nightbench.model.document import digest
from nightbench.model.errors import Damaged, NotStored
from nightbench.model.experiment import Comparison, Experiment
from nightbench.model.history import History, Origin
from nightbench.model.result import Result
from nightbench.model.subject import Subject
from nightbench.store import keys

_PATIENCE, _LEAST_PATIENCE = 10, 60
"""A side of a round counts as hanging after so many times the night's whole measuring, and at least so many seconds."""


@dataclass
class NightLab:
    bench: Bench
    history: History
    head: Origin
    logbook: Logbook

    def __post_init__(self) -> None:
        self.bench = replace(self.bench, newest=cache(lambda: self._built(self.head).environment), subject_only=True)

    @property
    def remaining(self) -> float:
        return self.bench.deadline.remaining

    @cached_property
    def trials(self) -> StepTrials:
        tonight = self._result(self.head)
        longest = max(_LEAST_PATIENCE, _PATIENCE * (tonight.finished - tonight.started).total_seconds())
        return StepTrials(self.bench, self.logbook, tonight.started, longest)

    def pairing(self, base: Origin, log: RoundLog | None = None) -> Pairing:
        """Of that run's subject and tonight's, with the rounds that they have had."""
        makers = [lambda: self._built(base), lambda: self._built(self.head)]
        pair = BenchPair(self.bench, makers, self.trials.not_before, self.trials.longest, book=self.logbook.footprints)
        subjects = self._subjects(base)
        log = log or (self.logbook.of(subjects[0].pins, subjects[1].pins) if subjects else RoundLog())
        return Pairing(pair, log, retries=datetime.now(UTC))

    def explain(self, experiment: Experiment, base: Origin, worse: Sequence[Comparison]) -> Experiment:
        """Add both subjects, and the culprits of these slowdowns."""
        if not (subjects := self._subjects(base)):
            return experiment
        experiment = experiment.but(base=subjects[0], head=subjects[1], seconds=self.bench.deadline.spent)
        return self.with_culprits(experiment, worse) if worse else experiment

    def with_culprits(self, experiment: Experiment, worse: Sequence[Comparison]) -> Experiment:
        block = self.history.blocks.get((experiment.recent or "", experiment.suite))
        subjects = self._subjects(block.origin) if block else None
        return with_culprits(self.trials, experiment, worse, recent=subjects[0] if subjects else None)

    def subject(self, origin: Origin) -> Subject:
        """Settings that a result did not record are taken to be as they were first recorded."""
        subject = self._result(origin).subject
        if origin == self.head or not (later := self.history.stand_in_for(origin)):
            return subject
        return subject.with_unrecorded_parts_of(self._result(later).subject)

    def _subjects(self, base: Origin) -> tuple[Subject, Subject] | None:
        try:
            return self.subject(base), self.subject(self.head)
        except (Damaged, NotStored):  # then it can't be built either, which is told
            return None

    def _built(self, origin: Origin) -> BuiltSubject:
        try:
            return rebuilt(self.bench, self.subject(origin))
        except (Damaged, NotStored) as error:
            raise WillNotBuild(str(error)) from None

    def _result(self, origin: Origin) -> Result:
        return self.bench.context.store.result(origin.run, origin.suite, origin.attempt)


@contextmanager
def night_lab(bench: Bench, history: History, head: Origin, share: Share = WHOLE) -> Iterator[NightLab]:
    """Nights share their rounds if they measure the same work on the same testbed."""
    setup = digest(bench.suite.name, head.testbed, measured_work(bench.suite, bench.preset), *share.name)
    with stored_logbook(bench.context.store, keys.rounds(setup)) as logbook:
        yield NightLab(bench, history, head, logbook)
