"""Reads the samples of a series' last nights from their results. The history holds only medians and quartiles."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from nightbench.model.errors import StoreError
from nightbench.model.history import History, Origin
from nightbench.model.measurement import Measurement
from nightbench.model.result import Result
from nightbench.model.series import series_id
from nightbench.store.store import Store

log = logging.getLogger(__name__)

NIGHTS = 7


@dataclass
class EarlierSamples:
    store: Store
    history: History
    tonight: Result
    excluded: Collection[str]
    """Runs."""
    _samples: dict[str, dict[str, tuple[float, ...]]] = field(default_factory=dict)
    """By run and series id."""

    def of(self, point: Measurement) -> list[tuple[float, ...]]:
        """Oldest first. A night whose result can't be read is left out."""
        key = series_id(point, self.tonight.suite, self.tonight.testbed.name)
        newest_first = self.history.tracks[key].origins[::-1] if key in self.history.tracks else ()
        nights = islice(filter(self._is_earlier_night, newest_first), NIGHTS)
        return [samples for night in nights if (samples := self._read(night).get(key))][::-1]

    def _is_earlier_night(self, origin: Origin) -> bool:
        return origin.is_night and origin.run < self.tonight.run and origin.run not in self.excluded

    def _read(self, night: Origin) -> dict[str, tuple[float, ...]]:
        if night.run not in self._samples:
            try:
                result = self.store.intact_result(night.run, night.suite, night.attempt)
            except StoreError as error:
                log.warning("The plots go without %s: %s", night.run, error)
                result = None
            points = result.measurements if result else ()
            self._samples[night.run] = {series_id(each, night.suite, night.testbed): each.samples for each in points}
        return self._samples[night.run]
