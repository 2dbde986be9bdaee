"""Times or profiles one workload of `Parallel`, `Memory` or `hash`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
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
        call = probe.TimedCall(workload.run, workload.before_each, workload.check)
        call = replace(call, is_primed=workload.is_primed and probe.request["is_paired"])
        if workload.is_first_call and "profiler" not in probe.request:
            call = replace(call, warmups=0, most_samples=1)
        if times := probe.measure(case["benchmark"], call, takes_turns=room.fits_twice(probe, weight)):
            probe.leave_trace(case["benchmark"])
            figures = {kind: [workload.figures(seconds) for seconds in times[kind]] for kind in times}
            for metric in (each["name"] for each in case["metrics"]):
                values = {kind: [each[metric] for each in calls] for kind, calls in figures.items()}
                probe.send("measurement", benchmark=case["benchmark"], metric=metric, **values)
