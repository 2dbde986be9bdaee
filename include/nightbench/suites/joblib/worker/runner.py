"""Times or profiles one workload of `Parallel`, `Memory` or `hash`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

from . import caching, datasets, parallel, room
from .workload import JoblibWorkload

if TYPE_CHECKING:
    from nightbench.harness.probe import Probe

WORKLOADS: dict[str, type[JoblibWorkload]] = {
    "hash": caching.Hash,
    "hit": caching.Hit,
    "miss": caching.Miss,
    "tasks": parallel.Tasks,
    "batched-tasks": parallel.BatchedTasks,
    "start": parallel.Start,
    "large-array": parallel.LargeArray,
    "generator": parallel.Generator,
}


def run_workload(probe: Probe, case: Mapping[str, Any]) -> None:
    with room.shortages(probe), closing(WORKLOADS[case["workload"]](probe, case)) as workload:
        weight = datasets.weight(workload.dataset) if workload.dataset else 0
        room.require(probe, weight, workload.writes)
        workload.set_up()
        if "profiler" in probe.request:
            _profile(probe, case["benchmark"], workload)
        else:
            _time(probe, case["benchmark"], workload, room.fits_twice(probe, weight))


def _time(probe: Probe, benchmark: str, workload: JoblibWorkload, takes_turns: bool) -> None:
    def turn(step: int) -> None:
        if takes_turns:
            probe.turn(benchmark, step)

    sampling = {"samples": 1, "warmups": 0} if workload.is_first_call else probe.request["sampling"]
    times = probe.time(workload.run, before=workload.before_each, check=workload.check, turn=turn, **sampling)
    figures = {kind: [workload.figures(seconds) for seconds in times[kind]] for kind in ("warmups", "samples")}
    for metric in (each["name"] for each in workload.case["metrics"]):
        values = {kind: [call[metric] for call in calls] for kind, calls in figures.items()}
        probe.send("measurement", benchmark=benchmark, metric=metric, **values)


def _profile(probe: Probe, benchmark: str, workload: JoblibWorkload) -> None:
    workload.before_each()
    workload.check(workload.run())
    probe.profile(benchmark, workload.run, {"process": os.getpid()}, workload.before_each)
