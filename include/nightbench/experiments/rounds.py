"""Runs one round, in fresh processes."""

import glob
import heapq
import random
import statistics
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from nightbench.harness.deadline import Deadline
from nightbench.harness.environment import Environment
from nightbench.measuring.jobs import Bench
from nightbench.model.errors import NightbenchError, TimedOut
from nightbench.model.experiment import Case, Repeat, qualified, qualifier_of, unqualified
from nightbench.model.measurement import TIME, Measurement
from nightbench.model.result import Omission
from nightbench.suites.contract import Answer, Selection, Turn
from nightbench.suites.python_worker import NotTheSubject
from nightbench.suites.rules import Rule, earlier_names, ruled

REPEATS = 3
_FEWEST_TURNS = 3


class Disagreement(NightbenchError):
    """The two sides computed different answers, so their times say nothing."""


@dataclass
class Side:
    """What one subject gave in one round."""

    bench: Bench
    environment: Environment
    found: dict[Case, Measurement] = field(default_factory=dict)
    omitted: list[Omission] = field(default_factory=list)
    answers: dict[str, Answer] = field(default_factory=dict)
    known_as: str | None = None
    """Another name for its only benchmark, by which the other side knows it."""
    longest: float | None = None
    """The seconds that it may take, if that is less than the suite's timeout."""
    timed_out: bool = False
    measured: list[Measurement] = field(default_factory=list)
    """All that is judged, whether it was asked for or not."""
    took_turns: bool = False

    @cached_property
    def allowance(self) -> Deadline:
        """Its own time, which stands still while the other side runs."""
        timeout = self.bench.suite.settings.timeout
        allowance = Deadline(min(timeout, self.longest or timeout), within=self.bench.deadline)
        allowance.pause()
        return allowance

    def turns(self, selection: Selection, in_turns: bool) -> Generator[Turn]:
        """Measure, and stop at each turn. A crash or a timeout loses only what was yet to come, as an omission."""
        bench, cases = replace(self.bench, deadline=self.allowance), selection.exactly
        self.bench.deadline.check()
        asked = Selection() if self.known_as else selection if cases is None else Selection.of(cases)
        asked = _with_earlier_names(asked, bench.suite.settings.rules)
        try:
            self.allowance.resume()
            job = bench.job(self.environment, selection=asked, brief=True, in_turns=in_turns)
            with closing(bench.measure(job)) as events:
                for event in events:
                    if isinstance(event, Turn):
                        self.took_turns = True
                        with self.allowance.paused():
                            yield replace(event, benchmark=self.known_as or event.benchmark)
                    elif isinstance(event, Answer):
                        self.answers[event.key] = event
                    elif isinstance(event, Omission):
                        self.omitted.append(event)
                    elif isinstance(event, Measurement) and event.metric.alerts:
                        self.measured.append(event.but(benchmark=self.known_as or event.benchmark))
        except NotTheSubject:
            raise
        except Exception as error:
            self.omitted.append(Omission(benchmark=bench.suite.name, reason=bench.context.explain(error), failed=True))
        finally:
            self.allowance.pause()
        if any(each.failed for each in self.omitted):
            self.bench.deadline.check()  # the end of the budget is no fault of this side
            self.timed_out = not self.allowance.remaining
        self.name_cases(selection, ())

    def value(self, case: Case, base: "Side") -> float:
        """The median of its samples or, if it took turns with the base, the base's times the median ratio of a turn.

        A slow spell of the machine can tip the median of one side alone, but it leaves most of the ratios as they are.
        """
        own, other = self.found[case], base.found.get(case)
        if other and self.took_turns and base.took_turns and own.metric.name == TIME.name:
            ratios = [new / old for old, new in zip(other.samples, own.samples, strict=False) if old]
            if len(ratios) >= _FEWEST_TURNS:
                return other.value * statistics.median(ratios)
        return own.value

    def name_cases(self, selection: Selection, others: Sequence[Measurement]) -> None:
        """File what was asked for under its case, given what the other side measured.

        A benchmark's parameters are in the name only where it has several sets of them, which may be on one side alone.
        """
        asked = {unqualified(name) for name, _ in selection.exactly or ()}
        self._rename(asked | {each.benchmark for each in others})
        here, there = (Counter((each.benchmark, each.metric.name) for each in side) for side in (self.measured, others))
        alone_there = {each.identity for each in others if there[each.benchmark, each.metric.name] == 1}
        self.found = {}
        for each in self.measured:
            plain, full = (
                (each.benchmark, each.metric.name),
                (qualified(each.benchmark, qualifier_of(each)), each.metric.name),
            )
            if selection.exactly is None:
                is_wanted = self.known_as or selection.wants(each.benchmark)
                self.found |= {full if max(here[plain], there[plain]) > 1 else plain: each} if is_wanted else {}
            elif full in selection.exactly:
                self.found[full] = each
            elif plain in selection.exactly and (here[plain] == 1 or each.identity in alone_there):
                self.found[plain] = each

    def _rename(self, wanted: set[str]) -> None:
        """Give the wanted names to the benchmarks that it has only under an earlier one."""
        rules, own = self.bench.suite.settings.rules, {each.benchmark for each in self.measured}
        new = {old: name for name in wanted - own for old in earlier_names(name, rules) if old not in wanted}
        for place, each in enumerate(self.measured):
            if each.benchmark in new:
                self.measured[place] = ruled(each.but(benchmark=new[each.benchmark]), rules, hide_tails=False)


def _with_earlier_names(asked: Selection, rules: Sequence[Rule]) -> Selection:
    """As globs, since asking a side for exactly a benchmark that it does not have could cost it all the others."""
    if asked.exactly is None:
        globs = (each.was for each in rules if each.was and asked.globs)
        return Selection(globs=(*asked.globs, *globs))
    names = sorted({name for name, _ in asked.exactly})
    earlier = [old for name in names for old in earlier_names(name, rules)]
    return Selection(globs=tuple(map(glob.escape, [*names, *earlier]))) if earlier else asked


def one_round(sides: Sequence[Side], selection: Selection) -> Sequence[Side]:
    """Measure each side in a fresh process. They take turns, call by call, and only one runs at a time.

    A shared machine's speed changes within seconds, so the closer the two calls of a pair, the fewer rounds it takes.
    """
    order: dict[str, int] = {}

    def progress(turn: Turn) -> tuple[str, int, int]:
        return turn.place, order.setdefault(turn.benchmark, len(order)), turn.step

    with ExitStack() as stack:
        running = [stack.enter_context(closing(side.turns(selection, len(sides) > 1))) for side in sides]
        random.shuffle(running)
        # Merging always resumes the side that is behind.
        for _ in heapq.merge(*running, key=progress):
            pass
    for side, other in [*zip(sides, reversed(sides), strict=True)] * 2:  # the other's names may have changed
        side.name_cases(selection, other.measured)
    return sides


def disagreement(base: Side, head: Side) -> str | None:
    for key in base.answers.keys() & head.answers.keys():
        old, new = base.answers[key].values, head.answers[key].values
        if differing := sorted(name for name in {*old, *new} if old.get(name) != new.get(name)):
            first, what = differing[0], base.answers[key].what
            return (
                f"The two sides give different {what}, so their times can't be compared: {first} is {old.get(first)} "
                f"on the base and {new.get(first)} on the head ({len(differing)} of {len({*old, *new})} differ)"
            )
    return None


def repeats(bench: Bench, environment: Environment, cases: frozenset[Case]) -> tuple[Repeat, ...]:
    """Measure the cases again under one subject, in as many of the rounds as time allows."""
    rounds, omitted = [], list[Omission]()
    with suppress(TimedOut):
        for _ in range(REPEATS):
            (side,) = one_round([Side(bench, environment)], Selection(exactly=cases))
            rounds.append(side.found)
            omitted = side.omitted
    if omitted and not any(rounds):
        raise NightbenchError(omitted[0].reason)
    values = {case: tuple(each[case].value for each in rounds if case in each) for case in sorted(cases)}
    return tuple(Repeat(benchmark=name, metric=metric, values=each) for (name, metric), each in values.items() if each)
