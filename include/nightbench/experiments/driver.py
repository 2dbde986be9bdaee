"""The one loop that runs paired rounds. It picks each round's cases, so that likely changes are decided first."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from nightbench.analysis.pace import Pace
from nightbench.analysis.rule import FEWEST_FOR_A_CHANGE
from nightbench.experiments.cases import PairedCase
from nightbench.experiments.pairing import Pairing
from nightbench.experiments.pairs import RoundCutShort
from nightbench.model.errors import TimedOut
from nightbench.model.rounds import SideName
from nightbench.model.units import count, quantity
from nightbench.suites.contract import Selection

log = logging.getLogger(__name__)

_LIKELY, _SUSPICIOUS = 3.0, 1.0
"""In log odds."""
_WORK_FOR_THE_LIKELY, _WORK_FOR_THE_REST = 0.5, 4
"""How long a round's cases take, in start-ups. Short rounds decide a likely case sooner; long ones waste less."""
_FIRST_ROUNDS = 13
"""A case that shows no sign of a change by then waits until all others have had as many. Those of earlier nights'
subjects are not counted, since its odds hold what they showed."""
_SHARE_FOR_THE_CAUSE = 0.45
"""The search for a cause starts once no other change looks likely, or when this share of the time is left."""
_MOST_WHILE_IN_DOUBT, _MOST_WITH_AN_ANSWER = 2, 0.25
"""A case waits for the others once it has taken so many times the budget that is left. Or one costly case, which a
budget is too small to decide, would keep all the others from being measured, night after night."""


def _can_wait(case: PairedCase) -> bool:
    return case.odds < _LIKELY or case.outcome in ("better", "cleared")


@dataclass
class RoundDriver:
    pairings: list[Pairing]
    after_each: Callable[[], None] = lambda: None
    """It may add pairings."""
    before_each: Callable[[], None] = lambda: None
    pace: Pace = field(default_factory=Pace)
    cut_short: tuple[SideName, float] | None = None
    """If the budget ended during a round: the side that had taken most of it, and its seconds."""
    logs_changes: bool = True
    _remaining: Callable[[], float] = lambda: math.inf
    _spent: dict[int, float] = field(default_factory=dict)
    """The seconds that each case has taken, by its `id`."""

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        """Run rounds until no case wants any. It raises TimedOut if the budget ends first."""
        self.after_each()
        try:
            while not all(each.is_finished for each in self.pairings) and not until():
                self.before_each()
                self._round()
                self.after_each()
        except RoundCutShort as error:
            self.cut_short = error.side, error.seconds
            raise

    def run_and_explain(
        self, remaining: Callable[[], float], has_unexplained: Callable[[], bool], explain: Callable[[], None]
    ) -> None:
        """Use the budget up. The search for a cause comes before the cases that are unlikely to have changed."""
        self._remaining, reserved = remaining, remaining() * _SHARE_FOR_THE_CAUSE

        def is_time_for_the_cause() -> bool:
            waiting = (case for each in self.pairings for case in each.waiting)
            return has_unexplained() and (remaining() < reserved or all(map(_can_wait, waiting)))

        with suppress(TimedOut):
            self.run(is_time_for_the_cause)
            while has_unexplained():
                explain()
                self.run(is_time_for_the_cause)
        if has_unexplained():
            explain()

    def overrun(self, budget: float) -> str | None:
        """A sentence, if one side of one round took a good part of the budget without finishing."""
        if self.cut_short and self.cut_short[1] > max(budget / 2, 1):
            side, seconds = self.cut_short
            return (
                f"The budget ended after the {side} had run for {quantity(seconds, 's')} in one round: "
                "if it hangs, lower the suite's `timeout`, and otherwise raise the budget."
            )
        return None

    def _round(self) -> None:
        if stale := next((each for each in self.pairings if each.must_build_afresh), None):
            stale.build_afresh()
            return
        waiting = [(case, pairing) for pairing in self.pairings for case in pairing.waiting]
        if len(self.pairings) > 1 or not self.pairings[0].pair.measures_all:
            waiting.sort(key=lambda each: self._place(each[0]))
        first, pairing = waiting[0]
        batch = [case for case, its in waiting if its is pairing]
        if not pairing.pair.measures_all:
            work = _WORK_FOR_THE_LIKELY if first.odds > _LIKELY else _WORK_FOR_THE_REST
            # A crash takes the rest of its round along. So after one, measure fewer cases in a round.
            batch = batch[: max(1, self.pace.how_many((each.seconds for each in batch), work) >> 2 * len(first.misses))]
        if pairing.pair.gives_all_metrics:
            names = {each.case[0] for each in batch}
            batch = [case for case, its in waiting if its is pairing and case.case[0] in names]
        cases, before = [each.case for each in batch], [each.outcome for each in batch]
        if not (found := pairing.measure(Selection(exactly=frozenset(cases)))):
            return
        pairing.record(found, cases)
        for each in batch:
            self._spent[id(each)] = self._spent.get(id(each), 0) + found.seconds / len(batch)
        if not pairing.pair.measures_all and not any(each.misses for each in batch):
            shares = self.pace.observe([each.seconds for each in batch], found.seconds)
            for each, seconds in zip(batch, shares, strict=True):
                each.seconds = seconds
        for each, outcome in zip(batch, before, strict=True):
            if self.logs_changes and each.outcome != outcome and each.outcome in ("worse", "better"):
                log.info("%s %s: %s after %s", *each.case, each.outcome, count(len(each.pairs), "round"))

    def _place(self, case: PairedCase) -> tuple[bool, float]:
        """Lower goes first. Sizing a confirmed slowdown comes after the suspicious cases, and an improvement last."""
        has_an_answer = case.outcome in ("worse", "cleared")
        odds = _SUSPICIOUS if case.outcome == "worse" else min(case.odds, _LIKELY) if has_an_answer else case.odds
        most = (_MOST_WITH_AN_ANSWER if has_an_answer else _MOST_WHILE_IN_DOUBT) * self._remaining()
        has_had_its_share = self._spent.get(id(case), 0) > most
        rounds = len(case.pairs) - len(case.carried.pairs if case.carried else ())
        if case.metric.unit == "B" and rounds < FEWEST_FOR_A_CHANGE:
            odds = max(odds, 0)  # a steady history holds it far back, but a few rounds settle it
        if case.outcome == "better" or has_had_its_share or (rounds >= _FIRST_ROUNDS and odds < _SUSPICIOUS):
            return True, len(case.pairs) // _FIRST_ROUNDS + self.pace.handicap(case.seconds)
        return False, self.pace.handicap(case.seconds) - odds
