"""Keeps paired rounds as they come, under what they compare. Whoever asks the same question later goes on from them."""

import logging
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from nightbench.experiments.footprints import FootprintBook
from nightbench.model.document import digest
from nightbench.model.errors import StoreError
from nightbench.model.redaction import without_login
from nightbench.model.rounds import LoggedRound, StoredRounds
from nightbench.store.store import Store

log = logging.getLogger(__name__)


class RoundLog:
    """The rounds of two subjects, in memory."""

    def __init__(self) -> None:
        self.rounds: list[LoggedRound] = []

    def add(self, found: LoggedRound) -> None:
        self.rounds.append(found)


class StoredLog(RoundLog):
    """Each round is an object of its own, so that storing one costs the same however many there are."""

    def __init__(self, store: Store, folder: str, since: datetime | None) -> None:
        self._store, self._folder = store, folder
        self._keys = [each.key for each in store.objects.entries(folder)]
        parts = filter(None, (store.find_intact(key, StoredRounds) for key in self._keys))
        # A kill during `merge` leaves rounds in two objects.
        by_time = {each.time: each for part in parts for each in part.rounds if not since or each.time >= since}
        self.rounds = [by_time[time] for time in sorted(by_time)]

    def add(self, found: LoggedRound) -> None:
        super().add(found)
        self._keys.append(self._put([found]))

    def merge(self) -> None:
        """Replace the objects that it has read or written with one."""
        if len(self._keys) > 1:
            merged = self._put(self.rounds)
            self._store.objects.delete(self._keys)
            self._keys = [merged]

    def _put(self, rounds: list[LoggedRound]) -> str:
        key = f"{self._folder}{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}.json"
        self._store.put(key, StoredRounds(rounds=tuple(rounds)))
        return key


@dataclass
class Logbook:
    """The logs of one suite's work on one testbed. Without a store they last as long as this does."""

    store: Store | None = None
    folder: str = ""
    since: datetime | None = None
    """Earlier rounds do not count."""
    _logs: dict[str, RoundLog] = field(default_factory=dict)

    @cached_property
    def footprints(self) -> FootprintBook:
        return FootprintBook(self.store)

    def of(self, base: Mapping[str, str], head: Mapping[str, str]) -> RoundLog:
        """The log of the two subjects that have these pins."""
        name = digest(*(sorted(map(without_login, pins.values())) for pins in (base, head)), length=16)
        if name not in self._logs:
            self._logs[name] = StoredLog(self.store, f"{self.folder}{name}/", self.since) if self.store else RoundLog()
        return self._logs[name]


@contextmanager
def stored_logbook(store: Store, folder: str, since: datetime | None = None) -> Iterator[Logbook]:
    yield (logbook := Logbook(store, folder, since))
    try:
        for each in logbook._logs.values():
            if isinstance(each, StoredLog):
                each.merge()
    except StoreError as error:
        log.warning("The rounds stay in many small objects: %s", error)
