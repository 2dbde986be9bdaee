"""Measures ipyparallel under the subject's interpreter. This process is the cluster's client."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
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

    with local_cluster(probe.request["engines"]) as cluster:
        for case in probe.request["cases"]:
            probe.send("progress", benchmark=case["benchmark"])
            with probe.case(case["benchmark"]):
                workload = _workload(cluster, case)
                if "profiler" in probe.request:
                    _profile(probe, cluster, case, workload)
                else:
                    _time(probe, cluster, case["benchmark"], workload)


def _workload(cluster: LocalCluster, case: Mapping[str, Any]) -> Workload:
    if not case["fan_out"]:
        return WORKLOADS[case["workload"]](cluster.client.load_balanced_view(), case["size"])
    cluster.grow_to(case["size"])
    return FanOut(cluster.client, case["view"], case["fan_out"], dict(list(cluster.engines.items())[: case["size"]]))


def _time(probe: Probe, cluster: LocalCluster, benchmark: str, workload: Workload) -> None:
    calls: list[dict[str, Any]] = []

    def check(outcome: Outcome) -> None:
        workload.check(outcome)
        calls.append({"latency": outcome.latency(), "submit time": outcome.submit_time})

    turn = partial(probe.turn, benchmark)
    times = probe.time(workload.run, before=cluster.forget_tasks, check=check, turn=turn, **probe.request["sampling"])
    for call, seconds in zip(calls, times["warmups"] + times["samples"], strict=True):
        call.update(
            {"time": seconds, "task rate": len(workload.sent) / seconds, "throughput": workload.payload / seconds}
        )
    probe.send("measurement", benchmark=benchmark, calls=calls)


def _profile(probe: Probe, cluster: LocalCluster, case: Mapping[str, Any], workload: Workload) -> None:
    cluster.forget_tasks()
    workload.check(workload.run())
    probe.profile(case["benchmark"], workload.run, {"client": os.getpid(), **cluster.schedulers(case["view"])})
