"""The four workloads of ipyparallel's own profiling. Every task echoes its input, so every result can be checked."""

from __future__ import annotations

import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ipyparallel
import numpy as np

ROUND_TRIPS = 10
CALLS_WITH_ARGUMENTS = 16

# `interactive` sends a function by value: the engines can't import this module.
echo = ipyparallel.interactive(lambda value: value)
echo_arguments = ipyparallel.interactive(lambda *values: values)


@dataclass(frozen=True)
class Outcome:
    results: list[Any]
    latency: Callable[[], float]
    """Seconds from a task's submission to its result, worked out after the clock has stopped."""
    submit_time: float | None = None


class Workload(ABC):
    sent: list[Any]
    """What each task is given, and must give back."""
    payload = 0
    """Bytes of data that travel, both ways, in one run."""

    def __init__(self, view: Any, size: int) -> None:
        self.view = view
        self.sent = self.prepare(size)

    @abstractmethod
    def prepare(self, size: int) -> list[Any]: ...

    @abstractmethod
    def run(self) -> Outcome: ...

    def check(self, outcome: Outcome) -> None:
        if len(outcome.results) != len(self.sent):
            raise ValueError(f"{len(self.sent)} tasks gave {len(outcome.results)} results")
        for task, sent in enumerate(self.sent):
            if not np.array_equal(outcome.results[task], sent):
                raise ValueError(f"task {task} did not give back what it was sent")

    def collect(self, pending: Any, submit_time: float | None = None) -> Outcome:
        def latency() -> float:
            return float(
                statistics.median((task.received - task.submitted).total_seconds() for task in pending.metadata)
            )

        return Outcome(pending.get(), latency, submit_time)


class EmptyTasks(Workload):
    def prepare(self, size: int) -> list[Any]:
        return list(range(size))

    def run(self) -> Outcome:
        start = time.perf_counter()
        results = self.view.map(echo, self.sent, block=True)
        waited = time.perf_counter() - start  # the caller gets no result before the last
        return Outcome(results, lambda: waited)


class EmptyTasksNonBlocking(EmptyTasks):
    def run(self) -> Outcome:
        start = time.perf_counter()
        pending = self.view.map(echo, self.sent, block=False)
        return self.collect(pending, submit_time=time.perf_counter() - start)


class LargeData(Workload):
    def prepare(self, size: int) -> list[Any]:
        self.payload = 2 * size * ROUND_TRIPS
        return [np.frombuffer(np.random.RandomState(0).bytes(size), dtype=np.int8).copy()] * ROUND_TRIPS

    def run(self) -> Outcome:
        results, seconds = [], []
        for array in self.sent:
            start = time.perf_counter()
            results.append(self.view.apply_sync(echo, array))
            seconds.append(time.perf_counter() - start)
        return Outcome(results, lambda: statistics.median(seconds))


class ManyArguments(Workload):
    def prepare(self, size: int) -> list[Any]:
        return [
            [np.array([(task + argument) % 128], dtype=np.int8) for argument in range(size)]
            for task in range(CALLS_WITH_ARGUMENTS)
        ]

    def run(self) -> Outcome:
        return self.collect(self.view.map(echo_arguments, *zip(*self.sent, strict=True), block=False))


WORKLOADS: dict[str, type[Workload]] = {
    "many-empty-tasks": EmptyTasks,
    "many-empty-tasks-non-blocking": EmptyTasksNonBlocking,
    "tasks-with-large-data": LargeData,
    "echo-many-arguments": ManyArguments,
}
