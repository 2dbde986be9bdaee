"""One benchmark: an operation on a dataset with a strategy, in steps that each get a process of their own."""

from __future__ import annotations

import os
import resource
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np

from . import datasets, room

if TYPE_CHECKING:
    from nightbench.harness.instruments import TimedCall
    from nightbench.harness.probe import Probe


class Trial:
    def __init__(self, probe: Probe, case: Mapping[str, Any], folder: Path) -> None:
        self.probe = probe
        self.benchmark: str = case["benchmark"]
        self.dataset = {**case["dataset"], **case["dataset"]["parameters"]}
        self.compress = tuple(case["strategy"]["compress"] or ())
        self.mmap_mode = case["strategy"]["mmap_mode"]
        self.operation = set(case["operation"].split("-"))
        self.metrics = case["metrics"]
        self.file = folder / "finished.pkl"
        """Only ever a finished dump, which later trials of the same dataset and compressor load."""
        self.draft = folder / "draft.pkl"
        self.data: object = None

    def steps(self) -> list[Callable[[], None]]:
        steps = [self.write_file] if "load" in self.operation and not self.file.exists() else []
        if "profiler" in self.probe.request:
            return [*steps, self.profile]
        if self.probe.is_tracing:
            return [*steps, self.trace]
        if "time" in self.metrics or "file size" in self.metrics:
            # A timed load has the data at hand anyway, so it writes its own file.
            steps = [self.time_dump if "dump" in self.operation else self.time_load]
        return [*steps, self.weigh] if "peak memory" in self.metrics else steps

    def guarded(self, step: Callable[[], None]) -> None:
        """Run a step, unless the machine lacks something for it."""
        self._require_packages()
        writes = "dump" in self.operation or not self.file.exists()
        room.require(self.probe, datasets.weight(self.dataset), writes)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        try:
            with room.shortages(self.probe):
                step()
        finally:
            self._remove_draft()

    def build(self) -> None:
        if self.data is None:
            self.data = datasets.build(self.dataset)

    def build_for_all(self, trials: Sequence[Trial]) -> None:
        """Make the data of these trials, to be inherited by their processes. If that fails, each says why."""
        with suppress(Exception):
            if room.fits_twice(self.probe, datasets.weight(self.dataset)):
                self.build()
        for each in trials:
            each.data = self.data

    def dump(self) -> None:
        joblib.dump(self.data, str(self.draft), compress=self.compress or 0)
        if "synced" in self.operation:
            with self.draft.open("rb") as file:
                os.fsync(file.fileno())

    def load(self) -> object:
        loaded = joblib.load(str(self.file), mmap_mode=self.mmap_mode)
        return datasets.touch(loaded) if "touched" in self.operation else loaded

    def check(self, loaded: object) -> None:
        self.build()
        if not datasets.same(loaded, self.data):
            raise ValueError("what joblib loaded differs from what it dumped")

    def write_file(self) -> None:
        if not self.file.exists():
            self.build()
            self.dump()
            self.draft.replace(self.file)

    def time_dump(self) -> None:
        self.build()
        call = self.probe.TimedCall(self.dump, self._remove_draft)
        seconds = self._measure(call if "time" in self.metrics else replace(call, warmups=0, most_samples=1))
        self.check(joblib.load(str(self.draft)))
        self.draft.replace(self.file)
        self._send("time", **seconds)
        self._send("file size", samples=[self.file.stat().st_size])

    def time_load(self) -> None:
        self.build()
        self.write_file()
        check_data = self._check_once()
        if "cold" not in self.operation:
            self._send("time", **self._measure(self.probe.TimedCall(self.load, check=check_data)))
            return
        reads = self.probe.ColdReads(self.file)

        def check(loaded: object) -> None:
            reads.confirm()
            check_data(loaded)

        seconds = self._measure(self.probe.TimedCall(self.load, reads.evict, check))
        self._send("time", parameters={"cold": not reads.doubt}, **seconds)
        if reads.doubt:
            self.probe.send(
                "note",
                text=f"Loads that should be cold were not: {reads.doubt}. They are kept in series of their own. "
                "Set `suites.joblib.folder` to a folder on a disk.",
            )

    def weigh(self) -> None:
        self._prime()  # so that the code that it pages in is not counted
        kept: list[object] = []
        if "dump" in self.operation:
            self.build()
            peak = self.probe.peak_memory(self.dump)
        else:
            peak = self.probe.peak_memory(lambda: kept.append(self.load()))
        if peak is None:
            self.probe.send("note", text="Peak memory is not measured: it needs Linux's /proc/self/clear_refs.")
            return
        if "time" not in self.metrics:  # or the round trip has been checked already
            self.check(kept[0] if kept else joblib.load(str(self.draft)))
        self._send("peak memory", samples=[peak])

    def profile(self) -> None:
        self.build()
        action = self.dump if "dump" in self.operation else self.load
        before = self.probe.ColdReads(self.file).evict if "cold" in self.operation else self._remove_draft
        self._measure(self.probe.TimedCall(action, before))

    def trace(self) -> None:
        """A load depends on the bytes of its file, and not on the code that wrote them."""
        if "dump" in self.operation:
            self.build()
            self._measure(self.probe.TimedCall(self.dump, self._remove_draft))
            self.probe.leave_trace(self.benchmark)
            self.draft.replace(self.file)
        else:
            self._measure(self.probe.TimedCall(self.load))
            self.probe.leave_trace(self.benchmark, made=[self.file])

    def _prime(self) -> None:
        """Make a tiny round trip."""
        joblib.dump([np.zeros(1)], str(self.draft), compress=self.compress or 0)
        datasets.touch(joblib.load(str(self.draft), mmap_mode=self.mmap_mode))

    def _check_once(self) -> Callable[[object], None]:
        """In a paired round, only the first load of a process is compared with the data, which can take as long."""
        calls = count()
        return lambda loaded: None if next(calls) and self.probe.request["is_paired"] else self.check(loaded)

    def _measure(self, call: TimedCall) -> dict[str, list[float]]:
        if self.probe.request["is_paired"]:
            self._prime()
            call = replace(call, is_primed=True)
        takes_turns = room.fits_twice(self.probe, datasets.weight(self.dataset))
        return self.probe.measure(self.benchmark, call, takes_turns=takes_turns) or {}

    def _send(self, metric: str, **fields: object) -> None:
        if metric in self.metrics:
            self.probe.send("measurement", benchmark=self.benchmark, metric=metric, **fields)

    def _remove_draft(self) -> None:
        self.draft.unlink(missing_ok=True)

    def _require_packages(self) -> None:
        for package, needed in (("lz4", "lz4" in self.compress), ("nibabel", self.dataset["kind"] == "nifti")):
            if needed and not find_spec(package):
                raise self.probe.Unavailable(f"The subject lacks {package}: install it there")
