"""The workloads, their metrics, and the benchmarks that the settings make of them."""

import math
from dataclasses import dataclass
from typing import get_args

from nightbench.model.measurement import TIME, Metric
from nightbench.suites.contract import Selection
from nightbench.suites.ipyparallel.settings import FanOut, IpyparallelSettings, View

SUBMIT_TIME = Metric(name="submit time", unit="s")
# These three are derived from the time or move with it, so their findings would duplicate the time's.
TASK_RATE = Metric(name="task rate", unit="tasks/s", better="higher", alerts=False)
LATENCY = Metric(name="latency", unit="s", alerts=False)
THROUGHPUT = Metric(name="throughput", unit="B/s", better="higher", alerts=False)


@dataclass(frozen=True)
class WorkloadSizes:
    name: str
    sizes: str
    """The setting that lists them."""
    size_means: str
    profiled_near: int
    metrics: tuple[Metric, ...]
    view: str = "load-balanced"
    fan_out: str | None = None
    """Set if it sends the same to every engine, and its size is their number."""


_ALWAYS = (TIME, TASK_RATE, LATENCY)
WORKLOADS = (
    WorkloadSizes("many-empty-tasks", "tasks", "tasks in the map", 100, _ALWAYS),
    WorkloadSizes("many-empty-tasks-non-blocking", "tasks", "tasks in the map", 100, (*_ALWAYS, SUBMIT_TIME)),
    WorkloadSizes("tasks-with-large-data", "data_bytes", "bytes in the array", 10**6, (*_ALWAYS, THROUGHPUT)),
    WorkloadSizes("echo-many-arguments", "arguments", "arguments of each task", 63, _ALWAYS),
)
FAN_OUTS = tuple(
    WorkloadSizes(f"{view}/{fan_out}", "engine_counts", "engines", 2, (TIME, LATENCY), view, fan_out)
    for fan_out in get_args(FanOut)
    for view in get_args(View)
)


@dataclass(frozen=True)
class IpyparallelCase:
    workload: WorkloadSizes
    size: int

    @property
    def benchmark(self) -> str:
        return f"{self.workload.name}/{self.size}"


def plan(settings: IpyparallelSettings, selection: Selection) -> list[IpyparallelCase]:
    """The fan-outs come last, fewest engines first, since the cluster only grows."""
    cases = [IpyparallelCase(each, size) for each in WORKLOADS for size in sorted(set(getattr(settings, each.sizes)))]
    wanted = [
        each for each in FAN_OUTS if each.view in (settings.views or ()) and each.fan_out in (settings.fan_outs or ())
    ]
    cases += [
        IpyparallelCase(each, engines) for engines in sorted(set(settings.engine_counts or ())) for each in wanted
    ]
    return [case for case in cases if selection.wants(case.benchmark)]


def one_of_each_workload(cases: list[IpyparallelCase]) -> list[IpyparallelCase]:
    """The sizes to profile at night. Of the fan-outs, only the broadcast has schedulers that the others don't show."""
    profiled = (*WORKLOADS, *(each for each in FAN_OUTS if each.name == "broadcast/empty-tasks"))
    return [
        min(sized, key=lambda case: abs(math.log(case.size / case.workload.profiled_near)))
        for workload in profiled
        if (sized := [case for case in cases if case.workload is workload])
    ]
