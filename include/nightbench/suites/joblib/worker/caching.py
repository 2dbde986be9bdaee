"""The workloads of `Memory` and `hash`."""

from __future__ import annotations

from typing import Any

import joblib

from . import datasets
from .workload import JoblibWorkload


class Hash(JoblibWorkload):
    is_primed, writes = True, False

    def set_up(self) -> None:
        self.of_other_data, self.of_a_copy = (joblib.hash(datasets.build(self.dataset, seed)) for seed in (1, 0))
        self.data = datasets.build(self.dataset)

    def run(self) -> object:
        return joblib.hash(self.data)

    def check(self, outcome: object) -> None:
        if outcome != self.of_a_copy:
            raise ValueError("joblib gave equal data different hashes")
        if outcome == self.of_other_data:
            raise ValueError("joblib gave different data the same hash")


class Hit(JoblibWorkload):
    """Calls a cached function that gives back its argument."""

    computes = False

    def set_up(self) -> None:
        def echo(value: object) -> object:
            self.computed += 1
            return value

        self.computed = 0
        self.arguments = [datasets.build(self.dataset)] if self.dataset else range(self.parameters["calls"])
        self.cached = joblib.Memory(str(self.folder), verbose=0).cache(echo)
        if not self.computes:
            self.run()

    def before_each(self) -> None:
        self.computed = 0

    def run(self) -> list[object]:
        return [self.cached(each) for each in self.arguments]

    def check(self, outcome: list[Any]) -> None:
        if not all(map(datasets.same, outcome, self.arguments)):
            raise ValueError("what Memory gave back differs from what the function did")
        if self.computed != (expected := len(self.arguments) * self.computes):
            raise ValueError(f"Memory ran the function {self.computed} times, and not {expected}")


class Miss(Hit):
    computes = True

    def before_each(self) -> None:
        self.cached.clear(warn=False)
        super().before_each()

    def check(self, outcome: list[Any]) -> None:
        super().check(outcome)
        super().check(self.run())  # it was stored, so the function runs no more
