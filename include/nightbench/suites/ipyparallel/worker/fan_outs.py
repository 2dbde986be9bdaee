"""Sends the same task to every engine, through one of the views, and waits for all of them."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import ipyparallel
import numpy as np

from .workloads import Outcome, Workload

ROUNDS = 5
BYTES = {"empty-tasks": 0, "large-data": 10**6}

_VIEWS: dict[str, Callable[[Any, list[int]], Any]] = {
    "load-balanced": lambda client, engines: client.load_balanced_view(engines),
    "direct": lambda client, engines: client.direct_view(engines),
    "broadcast": lambda client, engines: client.broadcast_view(engines, is_coalescing=False),
    "broadcast-coalescing": lambda client, engines: client.broadcast_view(engines, is_coalescing=True),
}

signed_echo = ipyparallel.interactive(lambda value: (__import__("os").getpid(), value))


class FanOut(Workload):
    def __init__(self, client: Any, view: str, fan_out: str, engines: Mapping[int, int]) -> None:
        """`engines` has each one's process id, by its id."""
        self.pids, self.is_balanced = sorted(engines.values()), view == "load-balanced"
        super().__init__(_VIEWS[view](client, list(engines)), BYTES[fan_out])

    def prepare(self, size: int) -> list[Any]:
        random = np.random.RandomState(0)
        self.values = [np.frombuffer(random.bytes(size), dtype=np.int8) if size else each for each in range(ROUNDS)]
        return [value for value in self.values for _ in self.pids]

    def run(self) -> Outcome:
        results, seconds = [], []
        for value in self.values:
            start = time.perf_counter()
            results += self._to_every_engine(value)
            seconds.append(time.perf_counter() - start)
        return Outcome(results, lambda: statistics.median(seconds))

    def _to_every_engine(self, value: object) -> list[Any]:
        if self.is_balanced:
            pending = [self.view.apply_async(signed_echo, value) for _ in self.pids]
            return [each.get() for each in pending]
        try:
            return list(self.view.apply_sync(signed_echo, value))
        finally:
            # Each engine answers a broadcast under an id of its own, so the client would wait for the request for ever.
            self.view.client.outstanding.clear()

    def check(self, outcome: Outcome) -> None:
        super().check(Outcome([value for _, value in outcome.results], outcome.latency))
        answered = sorted(pid for pid, _ in outcome.results)
        if not set(answered) <= set(self.pids):
            raise ValueError("an engine outside the view ran a task")
        if not self.is_balanced and answered != sorted(self.pids * ROUNDS):
            raise ValueError("not every engine ran each task once")
