"""Learns what paired rounds take, so that each gets as many cases as make its start-up worth while."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile


@dataclass
class Pace:
    """Learns what rounds take: a start-up, and some seconds for each case. None stands for a case not yet timed."""

    start_up: float = math.inf
    _seconds: float = 0
    _rounds: int = 0
    _further_cases: int = 0

    def observe(self, expected: Sequence[float | None], seconds: float) -> list[float | None]:
        """Take in a round, and return what each of its cases now seems to take."""
        usual = self._usual()
        self.start_up = min(self.start_up, seconds)
        self._seconds += seconds
        self._rounds += 1
        self._further_cases += len(expected) - 1
        if usual is None:
            return list(expected)
        weights = [max(usual if each is None else each, self.start_up / 10_000, 1e-9) for each in expected]
        return [round((seconds - self.start_up) * each / sum(weights), 4) for each in weights]

    def handicap(self, seconds: float | None) -> float:
        """What a case loses in log odds for its cost. Half of the logarithm, or costly ones would never get a turn."""
        usual = self._usual()
        return 0 if usual is None else math.log((usual if seconds is None else seconds) + self.start_up / 3 + 1e-9) / 2

    def how_many(self, cases: Iterable[float | None], work: float) -> int:
        """How many of these take `work` times as long as the start-up, which the first two rounds measure."""
        if (usual := self._usual()) is None:
            return 4 if self._rounds else 1
        totals = accumulate(usual if each is None else each for each in cases)
        return sum(1 for _ in takewhile(lambda total: total <= work * self.start_up, totals))

    def _usual(self) -> float | None:
        extra = self._seconds - self._rounds * self.start_up
        return max(extra, 0) / (self._further_cases + self._rounds - 1) if self._further_cases else None
