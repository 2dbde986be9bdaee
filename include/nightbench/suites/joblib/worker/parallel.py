"""The workloads of `Parallel`. Their tasks do next to nothing, so the figures are joblib's overhead."""

from __future__ import annotations

import inspect
import multiprocessing
import operator
import os
import sys
import threading
import time
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import joblib
import numpy as np

from . import datasets
from .workload import JoblibWorkload

TASKS_WITH_THE_ARRAY = 8


class OnWorkers(JoblibWorkload):
    options: ClassVar[dict[str, object]] = {"batch_size": 1}
    """For `Parallel`."""
    parallel: Any = None

    def set_up(self) -> None:
        sys.path.append(str(Path(__file__).with_name("importable")))
        self.answer = import_module("nightbench_roll_call").answer
        self.backend, self.workers = self.case["backend"], self.parameters["workers"]

    def open(self) -> list[tuple[int, int]]:
        """Enter a new `Parallel`, and return the process and thread of each worker once all have taken a task."""
        roll, caller = self.folder / "roll", (os.getpid(), threading.get_ident())
        roll.unlink(missing_ok=True)
        self.parallel = joblib.Parallel(n_jobs=self.workers, backend=self.backend, **self.options).__enter__()
        answers = list(self.parallel([joblib.delayed(self.answer)(str(roll), self.workers, caller)] * self.workers))
        if caller in answers or (self.backend != "threading" and answers[0][0] == os.getpid()):
            raise self.probe.Unavailable(f"joblib can't use {self.backend} here, and runs the tasks in its own process")
        return answers

    def leave(self) -> None:
        if self.parallel:
            self.parallel.__exit__(None, None, None)
            self.parallel = None

    def close(self) -> None:
        """loky would keep its workers for the next `Parallel`."""
        has_run = bool(self.parallel)
        self.leave()
        if has_run and multiprocessing.active_children():
            loky = import_module("joblib.externals.loky")
            loky.get_reusable_executor(reuse=True).shutdown(kill_workers=True)


class Start(OnWorkers):
    is_first_call = True

    def before_each(self) -> None:
        self.close()

    def run(self) -> list[tuple[int, int]]:
        return self.open()

    def check(self, outcome: list[tuple[int, int]]) -> None:
        if len(set(outcome)) != self.workers:
            raise ValueError(f"{len(set(outcome))} of {self.workers} workers answered")


class Tasks(OnWorkers):
    def set_up(self) -> None:
        super().set_up()
        self.open()

    def run(self) -> Any:
        return self.parallel(joblib.delayed(operator.neg)(number) for number in range(self.parameters["tasks"]))

    def check(self, outcome: list[int]) -> None:
        if outcome != [-number for number in range(self.parameters["tasks"])]:
            raise ValueError("Parallel did not give back each task's result, in order")


class BatchedTasks(Tasks):
    options: ClassVar[dict[str, object]] = {"batch_size": "auto"}

    def before_each(self) -> None:
        """A `Parallel` remembers the size of batch that it has found."""
        self.leave()
        self.open()


class Generator(Tasks):
    options: ClassVar[dict[str, object]] = {"batch_size": 1, "return_as": "generator"}

    def set_up(self) -> None:
        if "return_as" not in inspect.signature(joblib.Parallel).parameters:
            raise self.probe.Unavailable(f'joblib {joblib.__version__} lacks return_as="generator", which came in 1.3')
        self.first_results: list[float] = []
        super().set_up()

    def run(self) -> list[int]:
        start = time.perf_counter()
        results = super().run()
        first = next(results)
        self.first_results.append(time.perf_counter() - start)
        return [first, *results]

    def figures(self, seconds: float) -> dict[str, float]:
        return super().figures(seconds) | {"first result": self.first_results.pop(0)}


class LargeArray(OnWorkers):
    def set_up(self) -> None:
        super().set_up()
        self.array = np.asarray(datasets.build(self.dataset))
        self.total = self.array.sum()

    def before_each(self) -> None:
        """A `Parallel` writes an array out for its workers only once."""
        self.leave()
        self.open()

    def run(self) -> Any:
        return self.parallel(joblib.delayed(np.sum)(self.array) for _ in range(TASKS_WITH_THE_ARRAY))

    def check(self, outcome: list[float]) -> None:
        if len(outcome) != TASKS_WITH_THE_ARRAY or not np.allclose(outcome, self.total, rtol=1e-12):
            raise ValueError("the array that the workers got differs from the one that they were sent")
