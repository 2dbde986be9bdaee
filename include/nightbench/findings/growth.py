"""How the data that a benchmark works on has changed in size while its series moved."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from nightbench.model.finding import Growth, Shift
from nightbench.model.history import History, Track
from nightbench.model.measurement import factor
from nightbench.model.series import Series

_SMALLEST = 1.05
"""A table in use grows a little every day. Naming that would point away from the cause."""


def _work(series: Series) -> Hashable:
    """What all the metrics of one benchmark have in common."""
    return series.suite, series.benchmark, tuple(sorted(series.parameters.items())), series.testbed, series.target


@dataclass(frozen=True)
class Sizes:
    """The sizes that one run recorded, by the work that they are of."""

    tracks: dict[Hashable, list[Track]]

    @classmethod
    def of(cls, history: History, run: str) -> Self:
        tracks = defaultdict(list)
        for key in history.measured_in(run):
            if (series := history.series[key]).metric.role == "size":
                tracks[_work(series)].append(history.tracks[key])
        return cls(tracks)

    def growth(self, shifts: Iterable[Shift]) -> tuple[Growth, ...]:
        """What grew since a series that got worse was last good, or shrank for one that got better. Each name once."""
        found: dict[str, Growth] = {}
        for growth in (each for shift in shifts for each in self._beside(shift)):
            found.setdefault(growth.name, growth)
        return tuple(found.values())

    def _beside(self, shift: Shift) -> Iterator[Growth]:
        for track in self.tracks.get(_work(shift.series), ()):
            good_points = sum(origin.run <= shift.good_run for origin in track.origins)
            if not good_points or shift.series.metric.role == "size":
                continue
            base, head, metric = float(track.values[good_points - 1]), float(track.values[-1]), track.series.metric
            if factor(base, head) >= _SMALLEST and (head > base) == shift.is_worse:
                yield Growth(name=metric.name, unit=metric.unit, base=base, head=head)
