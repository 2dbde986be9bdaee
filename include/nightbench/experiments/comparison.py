"""The experiment of `compare`: it finds out which cases the two sides have, decides each, and traces what is worse."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain

from nightbench.analysis.rule import Policy
from nightbench.experiments.cases import MOST_MISSES, PairedCase
from nightbench.experiments.commands import compare_words
from nightbench.experiments.culprits import with_culprits, with_culprits_of_failures
from nightbench.experiments.driver import RoundDriver
from nightbench.experiments.logbook import Logbook
from nightbench.experiments.pairing import Pairing
from nightbench.experiments.pairs import BenchPair, RoundCutShort, RoundValues
from nightbench.experiments.rounds import Disagreement
from nightbench.experiments.symptoms import StepTrials
from nightbench.harness.caches import WillNotBuild
from nightbench.measuring.jobs import BuiltSubject
from nightbench.model.errors import NightbenchError, TimedOut
from nightbench.model.experiment import Case, Comparison, Experiment, OneSided, lines_of
from nightbench.model.measurement import Metric
from nightbench.model.reproduction import command_for
from nightbench.model.result import Omission
from nightbench.model.rounds import SIDES
from nightbench.model.units import change, count
from nightbench.report import comparison
from nightbench.report.lines import heading
from nightbench.report.wording import some
from nightbench.suites.contract import Selection

log = logging.getLogger(__name__)

_MOST_ROUNDS = 220
_PROGRESS_EVERY = 10
"""In seconds."""


def compare_policy(effect: float) -> Policy:
    return Policy(effect, both_ways=True, most_rounds=_MOST_ROUNDS)


@dataclass
class SideBySide:
    base: BuiltSubject
    head: BuiltSubject
    """Its bench's deadline is the budget."""
    selection: Selection
    policy: Policy
    not_before: datetime = field(default_factory=partial(datetime.now, UTC))
    """Builds that were both made since then are alike."""
    effects: Mapping[Case, float] = field(default_factory=dict)
    """For cases with a minimum effect other than their metric's or the policy's."""
    before_each_round: Callable[[], None] = lambda: None

    def __post_init__(self) -> None:
        self.bench, self.logbook = self.head.bench, Logbook()
        old, new = self.base.environment.subject, self.head.environment.subject
        self.experiment = Experiment(suite=self.bench.suite.name, base=old, head=new)
        self.were_built = self.base.is_made_of_its_pins and self.head.is_made_of_its_pins
        base, head = self.base, self.head
        self.pair = BenchPair(self.bench, [lambda: base, lambda: head], self.not_before, book=self.logbook.footprints)
        # Ready-made interpreters are more than their pins, so a search must not take these rounds for its own.
        self.pairing = Pairing(self.pair, (self.logbook if self.were_built else Logbook()).of(old.pins, new.pins))
        self.notes: dict[str, None] = {}
        self.omitted: dict[tuple[str, Omission], None] = {}
        """Each with its side."""
        self.one_sided: dict[Case, OneSided] = {}
        self._explained: set[Case] = set()
        self._told: set[object] = set()
        self._next_progress = 0.0

    def run(self, find_cause: bool) -> Experiment:
        log.info("Running each benchmark once on both sides")
        self._find_the_cases()
        with suppress(TimedOut):
            self.pairing.take_footprints([each for each in self.pairing.waiting if each.pairs])
        driver = RoundDriver([self.pairing], self._after_each_round, self.before_each_round, logs_changes=False)
        driver.run_and_explain(
            lambda: self.bench.deadline.remaining,
            lambda: find_cause and not self._symptoms() <= self._explained,
            self._explain,
        )
        if not self.pairing.is_finished:
            rounds = max(len(each.pairs) for each in self.pairing.cases.values())
            self._note(f"The budget ran out after {count(rounds, 'round')}.")
            self._note(driver.overrun(self.bench.deadline.seconds))
        return self._conclusion()

    def so_far(self) -> Experiment | None:
        """What is known after an interruption, if anything."""
        if not (rounds := max((len(each.pairs) for each in self.pairing.cases.values()), default=0)):
            return None
        self._note(f"It was interrupted after {count(rounds, 'round')}.")
        return self._conclusion()

    def _find_the_cases(self) -> None:
        """The first round measures all that is asked for. One that a crash cut short is measured again."""
        metrics: dict[Case, Metric] = {}
        for _ in range(MOST_MISSES):
            found = self._whole_round()
            metrics |= {**found.head.metrics, **found.base.metrics}
            self.pairing.record(found, list(metrics))
            self._after_each_round()
            has_failed = any(each.failed for side in (found.base, found.head) for each in side.omissions)
            if not has_failed or self.pairing.obstacle or self._lost_nothing_else(found):
                break
        # Asking a side for a benchmark that it does not have could cost it all the others.
        lopsided = {} if has_failed else _on_one_side(found)
        self.one_sided |= {
            case: OneSided(benchmark=case[0], metric=case[1], side=side) for case, side in lopsided.items()
        }
        shared = {case: metric for case, metric in metrics.items() if case not in lopsided}
        if not shared:
            only = [f"{each.benchmark} only on the {each.side}" for each in self.one_sided.values()][:4]
            nothing = ": ".join(filter(None, ["No benchmark that was asked for runs on both sides", ", ".join(only)]))
            raise NightbenchError(next(iter(self._all_notes()), nothing))
        rounds = self.policy.most_rounds if self.bench.suite.repeatable else 1
        if rounds == 1:
            self._note("Measuring this suite again tells nothing new, so the changes have no verdict.")
        policy = replace(self.policy, cases=len(shared), most_rounds=rounds)
        shared |= {case: shared[case].but(minimum_effect=self.effects[case]) for case in shared.keys() & self.effects}
        self.pairing.ask(PairedCase(case, metric, policy) for case, metric in shared.items())

    def _lost_nothing_else(self, found: RoundValues) -> bool:
        suites = self.base.bench.suite, self.head.bench.suite
        omitted = {each.benchmark for side in (found.base, found.head) for each in side.omissions}
        return all(each.fails_alone and each.name not in omitted for each in suites)

    def _whole_round(self) -> RoundValues:
        try:
            found = self.pairing.measure(self.selection)
        except TimedOut as error:
            running = f", most of it on the {error.side}" if isinstance(error, RoundCutShort) else ""
            raise TimedOut(f"{error}{running}, before one round was complete: raise --budget, or use --only") from None
        assert found  # both sides are built already
        is_two_suites = self.base.bench.suite.settings != self.head.bench.suite.settings
        if is_two_suites and not self.pair.known_as and (names := _lone_names(found)):
            self._note(f"{names[1]} on the head is set beside {names[0]} on the base.")
            self.pair.known_as = names[0]
            return self._whole_round()
        return found

    def _after_each_round(self) -> None:
        pairing = self.pairing
        if pairing.disagreement:
            raise Disagreement(pairing.disagreement)
        if (obstacle := pairing.obstacle) and obstacle.is_in_the_build:
            raise WillNotBuild(
                f"The {obstacle.side} could not be built afresh, to be like the other. {obstacle.reason}"
            )
        for name, omissions in zip(SIDES, pairing.log.rounds[-1].omissions, strict=True):
            self.omitted |= {(name, each): None for each in omissions}
        changed = (each for each in pairing.cases.values() if pairing.outcome(each) in ("worse", "better"))
        for found in filter(None, map(pairing.comparison, changed)):
            self._tell((found.case, found.verdict), comparison.in_a_line(found))
        if pairing.cases and time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_EVERY
            log.info("After %s: %s", count(len(pairing.log.rounds), "round"), comparison.tally(self._comparisons()))

    def _comparisons(self) -> list[Comparison]:
        return [found for each in self.pairing.cases.values() if (found := self.pairing.comparison(each))]

    def broken(self) -> dict[Case, str]:
        """The cases that run on the base and fail on the head, each with the reason."""
        absent = (each for each in self.pairing.cases.values() if not each.pairs and "base" not in each.reasons)
        reasons = {
            each.case: each.reasons.get("head") for each in absent if not each.wants_rounds or self.pairing.obstacle
        }
        return {case: each.reason for case, each in reasons.items() if each and each.failed}

    def _symptoms(self) -> set[Case]:
        if self.pairing.must_build_afresh:
            return set()
        return {case for case, each in self.pairing.cases.items() if each.outcome == "worse"} | self.broken().keys()

    def _explain(self) -> None:
        new, trials = self._symptoms() - self._explained, StepTrials(self.bench, self.logbook, self.not_before)
        self._explained |= new
        if new & (broken := self.broken()).keys():
            self.experiment = with_culprits_of_failures(trials, self.experiment, list(broken), self.were_built)
        if new - broken.keys():
            worse = [each for each in self._comparisons() if each.verdict == "worse"]
            self.experiment = with_culprits(trials, self.experiment, worse, (self.base, self.head), self.were_built)
        for culprit in self.experiment.culprits:
            self._tell(culprit.step, f"Cause: {culprit}")
        for each in lines_of(self.experiment.profiles):
            self._tell((each.file, each.function), heading(each))

    def _tell(self, subject: object, news: str) -> None:
        if subject not in self._told:
            self._told.add(subject)
            log.info("%s", self.bench.context.redact(news))

    def _conclusion(self) -> Experiment:
        comparisons, broken, pairing = self._comparisons(), self.broken(), self.pairing
        for case, each in pairing.cases.items():
            if not each.pairs and case not in broken and len(sides := {*chain(*each.misses)}) == 1:
                side = "head" if "base" in sides else "base"
                self.one_sided[case] = OneSided(
                    benchmark=case[0], metric=case[1], side=side, reason=self._why_one_sided(each)
                )
            if (earlier := pairing.change_with_replaced_builds(each)) and each.outcome != earlier.verdict:
                why = "".join(f" {found}." for found in pairing.toolchain_changes)
                self._note(f"{case[0]} was at {change(earlier.ratio)} until both sides were built afresh.{why}")
        if not comparisons and not broken:
            raise NightbenchError(next(iter(self._all_notes()), "No benchmark that was asked for runs on both sides"))
        shown = [each.case for each in comparisons if each.verdict == "worse"] or [
            each.case for each in comparisons[:1]
        ]
        old, new = self.base.environment.subject, self.head.environment.subject
        notes = self._all_notes(but_for=lambda each: self._is_told_as_one_sided(each) or each.reason in broken.values())
        return self.experiment.but(
            comparisons=tuple(comparisons),
            one_sided=tuple(self.one_sided.values()),
            failures={name: reason for (name, _), reason in broken.items()},
            notes=tuple(map(self.bench.context.redact, dict.fromkeys([*notes, *self.experiment.notes]))),
            command=command_for(compare_words(self.bench, new, old.pins, new.pins), shown) if shown else "",
        )

    def _is_told_as_one_sided(self, omission: Omission) -> bool:
        """It may be that of the benchmark's whole module."""
        return any(
            each.reason == omission.reason and each.benchmark.startswith(omission.benchmark)
            for each in self.one_sided.values()
        )

    def _why_one_sided(self, case: PairedCase) -> str | None:
        """Only where it can't be another benchmark's crash."""
        return next((each.reason for each in case.reasons.values() if self.bench.suite.fails_alone), None)

    def _note(self, text: str | None) -> None:
        self.notes |= {text: None} if text else {}

    def _all_notes(self, but_for: Callable[[Omission], bool] = lambda _: False) -> list[str]:
        """Benchmarks that did not run for one reason share a note."""
        groups: dict[tuple[str, str], list[str]] = {}
        for side, each in self.omitted:
            if not but_for(each):
                groups.setdefault((side, each.reason), []).append(each.benchmark)
        omitted = (f"{some(names)} did not run on the {side}: {reason}" for (side, reason), names in groups.items())
        return [*omitted, *self.notes]


def _on_one_side(found: RoundValues) -> Mapping[Case, str]:
    base, head = found.base.values, found.head.values
    return {case: "base" if case in base else "head" for case in (*base, *head) if (case in base) != (case in head)}


def _lone_names(found: RoundValues) -> tuple[str, str] | None:
    """The names of both sides' benchmarks, if each gives just one, under different names."""
    old, new = ({benchmark for benchmark, _ in side.values} for side in (found.base, found.head))
    is_pair = len(old) == len(new) == 1 and old != new and not found.base.omissions and not found.head.omissions
    return (old.pop(), new.pop()) if is_pair else None
