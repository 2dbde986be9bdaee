"""What a search for a cause looks for, a slowdown or a failure, and the experiment that tries one step for it."""

import logging
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from nightbench.analysis.rule import LOOKS, Policy
from nightbench.experiments.cases import PairedCase
from nightbench.experiments.driver import RoundDriver
from nightbench.experiments.logbook import Logbook
from nightbench.experiments.pairing import Pairing
from nightbench.experiments.pairs import BenchPair
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.model.experiment import Case, Comparison
from nightbench.model.measurement import Metric
from nightbench.report.wording import some

log = logging.getLogger(__name__)

Pins = Mapping[str, str]

HALF = 0.5


def search_policy(effect: float, rounds_of_the_whole: int) -> Policy:
    """For one step. The effect is the part of the slowdown that it must bring."""
    return Policy(effect, sizes_changes=False, most_rounds=min(max(60, 2 * rounds_of_the_whole), LOOKS[-1]))


@dataclass
class StepTrials:
    """Runs two mixed subjects side by side."""

    bench: Bench
    logbook: Logbook = field(default_factory=Logbook)
    not_before: datetime = field(default_factory=partial(datetime.now, UTC))
    """What was built earlier is built afresh."""
    longest: float | None = None
    _has_built: set[int] = field(default_factory=set)
    """The sides that have been built once. Copies share it."""

    def run(
        self, what: str, before: Pins, after: Pins, cases: Sequence[PairedCase], traced: Collection[Case] = ()
    ) -> Pairing:
        """The `traced` cases get no rounds if the step does not reach them."""
        makers = [partial(self._built, *each) for each in enumerate((before, after))]
        pair = BenchPair(self.bench, makers, self.not_before, self.longest, book=self.logbook.footprints)
        pairing = Pairing(pair, self.logbook.of(before, after))
        pairing.ask(cases)
        pairing.take_footprints([each for each in pairing.waiting if each.case in traced])
        if not pairing.is_finished:
            log.info("Trying %s", what)
        RoundDriver([pairing]).run()
        return pairing

    def _built(self, side: int, pins: Pins) -> BuiltSubject:
        """The first step is built outside the budget, so that every night gets further, however long builds take."""
        bench = replace(self.bench, not_before=self.not_before)
        if side in self._has_built:
            return bench.built(pins)
        self._has_built.add(side)
        with bench.deadline.paused(wholly=True):
            return replace(bench, deadline=Deadline(bench.suite.settings.timeout)).built(pins)


@dataclass
class Symptoms(ABC):
    trials: StepTrials
    notes: list[str]
    _skipped: dict[str, tuple[list[str], int]] = field(default_factory=dict, init=False)
    """By their reason: the steps, and the place of their note."""

    verb = "slows down"
    adds_up = True
    """Whether many small steps can bring it together."""

    @property
    @abstractmethod
    def cases(self) -> list[Case]:
        """In the order in which they are traced."""

    @property
    def traced(self) -> list[Case]:
        """The cases for which a step's footprints are to be trusted."""
        return []

    @abstractmethod
    def _asked(self, case: Case, share: float) -> PairedCase: ...

    @abstractmethod
    def _answer(self, pairing: Pairing, case: PairedCase) -> bool | None: ...

    def brought(
        self, what: str, before: Pins, after: Pins, cases: Sequence[Case], share: float = HALF
    ) -> dict[Case, bool]:
        """Whether this step brings that share of each case's symptom. Cases that it can't tell of are left out."""
        asked = [self._asked(case, share) for case in cases]
        pairing = self.trials.run(what, before, after, asked, self.traced)
        answers = {each.case: answer for each in asked if (answer := self._answer(pairing, each)) is not None}
        if cases[0] not in answers:
            omission = next(iter(asked[0].reasons.values()), None)
            trouble = pairing.obstacle or (omission if asked[0].misses else None)
            why = trouble.reason if trouble else pairing.disagreement or "its rounds could not tell."
            self._skip(what, why)
        return answers

    def _skip(self, what: str, why: str) -> None:
        """Steps that are skipped for one reason share a note. A build's error names the commit and its folder."""
        key = re.sub(r"[0-9a-f]{7,}|(?<=-)\w{8}\b|(?<=\.tmp)\w{6}", "", why)
        steps, place = self._skipped.setdefault(key, ([], len(self.notes)))
        steps += [what] if what not in steps else []
        self.notes[place : place + 1] = [f"Skipped {some(steps, 3, '; ')}: {why}"]


@dataclass
class Slowdowns(Symptoms):
    worse: Sequence[Comparison]

    @property
    def cases(self) -> list[Case]:
        return [each.case for each in sorted(self.worse, key=lambda each: -each.size)]

    @property
    def traced(self) -> list[Case]:
        return [each.case for each in self.worse if not each.footprint_missed]

    def _asked(self, case: Case, share: float) -> PairedCase:
        found = next(each for each in self.worse if each.case == case)
        metric = Metric(name=found.metric, unit=found.unit, better="lower" if found.head > found.base else "higher")
        effect = share
        if found.ratio and found.ratio > 0:
            # More than half is asked only of the least that the slowdown can be, or noise would make it seem gradual.
            ends = [each for each in found.interval or () if each > 0] if share > HALF else []
            effect = math.expm1(share * min(abs(math.log(each)) for each in (found.ratio, *ends)))
        return PairedCase(case, metric, search_policy(effect, found.rounds))

    def _answer(self, pairing: Pairing, case: PairedCase) -> bool | None:
        return {"worse": True, "better": False, "cleared": False, "same code": False}.get(pairing.outcome(case))


@dataclass
class Failures(Symptoms):
    """A step brings a failure if the case fails there three times in a row, while it runs just before it."""

    broken: Sequence[Case]

    verb = "fails"
    adds_up = False

    @property
    def cases(self) -> list[Case]:
        return list(self.broken)

    def _asked(self, case: Case, share: float) -> PairedCase:
        return until_it_runs(case)

    def _answer(self, pairing: Pairing, case: PairedCase) -> bool | None:
        return False if case.pairs else pairing.fails_on_the_head(case) or None


def until_it_runs(case: Case) -> PairedCase:
    """A case that wants rounds only until one has it on both sides."""
    return PairedCase(case, Metric(name=case[1], unit=""), Policy(most_rounds=1))
