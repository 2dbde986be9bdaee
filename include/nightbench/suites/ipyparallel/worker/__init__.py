"""Measures ipyparallel under the subject's interpreter. This process is the cluster's client."""

from __future__ import annotations

import gc
import os
from collections.abc import Mapping
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import ipyparallel

from .fan_outs import FanOut
from .workloads import WORKLOADS, Outcome, Workload

if TYPE_CHECKING:
    from nightbench.harness.probe import Probe

    from .cluster import LocalCluster


def main(probe: Probe) -> None:
    if not hasattr(ipyparallel, "Cluster"):
        reason = f"ipyparallel {ipyparallel.__version__} lacks Cluster and the broadcast view, which came in 7.0"
        for case in probe.request["cases"]:
            probe.send("omission", benchmark=case["benchmark"], reason=reason, failed=False)
        return
    from .cluster import local_cluster  # it needs psutil, which came with Cluster

    with local_cluster(probe.request["engines"], probe.request["heartbeat_ms"]) as cluster:
        gc.freeze()  # or the collection before each call would go through all of IPython, and outlast most calls
        for case in probe.each(probe.request["cases"], itemgetter("benchmark")):
            probe.send("progress", of=case["benchmark"])
            with probe.case(case["benchmark"]):
                _measure(probe, cluster, case, _workload(cluster, case))


def _workload(cluster: LocalCluster, case: Mapping[str, Any]) -> Workload:
    if not case["fan_out"]:
        return WORKLOADS[case["workload"]](cluster.client.load_balanced_view(), case["size"])
    cluster.grow_to(case["size"])
    return FanOut(cluster.client, case["view"], case["fan_out"], dict(list(cluster.engines.items())[: case["size"]]))


def _measure(probe: Probe, cluster: LocalCluster, case: Mapping[str, Any], workload: Workload) -> None:
    calls: list[dict[str, Any]] = []

    def check(outcome: Outcome) -> None:
        workload.check(outcome)
        calls.append({"latency": outcome.latency(), "submit time": outcome.submit_time})

    processes: dict[str, int | list[int]] = {}
    call = probe.TimedCall(workload.run, cluster.forget_tasks, check)
    if "profiler" in probe.request:
        cluster.forget_tasks()  # once only, or the profiles of the schedulers would show it
        processes = {"client": os.getpid(), **cluster.schedulers(case["view"])}
        call = probe.TimedCall(workload.run, check=workload.check)
    if times := probe.measure(case["benchmark"], call, processes=processes):
        for each, seconds in zip(calls, times["warmups"] + times["samples"], strict=True):
            each.update(
                {"time": seconds, "task rate": len(workload.sent) / seconds, "throughput": workload.payload / seconds}
            )
        probe.send("measurement", benchmark=case["benchmark"], calls=calls)
