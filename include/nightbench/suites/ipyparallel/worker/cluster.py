"""A controller and engines on loopback. Whatever becomes of this process, the harness ends them."""

from __future__ import annotations

import json
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import ipyparallel
import psutil

_LOOPBACK = "127.0.0.1"
_START_SECONDS = 300
_LONGEST_SILENCE_MS = 60_000


class LocalCluster:
    def __init__(self, cluster: Any, client: Any, profile: Path) -> None:
        self.client = client
        self.controller = psutil.Process(cluster.controller.pid)
        self.members = {f"controller's child {child.pid}": child for child in self.controller.children()}
        self.members["controller"] = self.controller
        self.engines: dict[int, int] = {}
        """Process ids, by engine id."""
        self._cluster = cluster
        self._ports = {
            side: json.loads(next(profile.glob(f"security/*-{side}.json")).read_text()) for side in ("client", "engine")
        }
        self._count_engines()

    def grow_to(self, engines: int) -> None:
        if engines > len(self.engines):
            self._cluster.start_engines_sync(engines - len(self.engines))
            self.client.wait_for_engines(engines, timeout=_START_SECONDS, interactive=False)
            self._count_engines()

    def _count_engines(self) -> None:
        self.engines = dict(sorted(self.client[:].apply_async(os.getpid).get_dict().items()))
        self.members = {f"engine {n}": psutil.Process(pid) for n, pid in self.engines.items()} | self.members

    def schedulers(self, view: str) -> dict[str, list[int]]:
        """The process ids of the schedulers that a view's tasks pass. A direct view's pass only a native relay."""
        if view == "direct":
            return {}
        if view == "load-balanced":
            return {"scheduler": [self._listener(self._ports["client"]["task"])]}
        root_and_leaves = [self._ports["client"]["broadcast"], *self._ports["engine"]["broadcast"]]
        return {"broadcast schedulers": sorted(set(map(self._listener, root_and_leaves)))}

    def _listener(self, port: int) -> int:
        """A scheduler is found by its port: the controller's children share one command line."""
        for process in self.controller.children(recursive=True):
            # psutil renamed this method in 6.0.
            sockets = getattr(process, "net_connections", None) or process.connections
            if any(each.status == psutil.CONN_LISTEN and each.laddr.port == port for each in sockets("tcp")):
                return process.pid
        raise LookupError(f"no child of the controller listens on port {port}")

    def forget_tasks(self) -> None:
        """Purge the task records of the client and the hub, which would slow later samples."""
        self.client.wait()
        self.client.purge_everything()


@contextmanager
def local_cluster(engines: int, heartbeat_ms: int = 500) -> Iterator[LocalCluster]:
    """An engine joins at its first heartbeat, which by default is seconds away."""
    misses = _LONGEST_SILENCE_MS // heartbeat_ms
    profile = Path("profile").resolve()
    profile.mkdir()
    cluster = ipyparallel.Cluster(
        n=engines,
        profile_dir=str(profile),
        controller_ip=_LOOPBACK,
        controller_location=_LOOPBACK,
        engine_timeout=_START_SECONDS,
        controller_args=[f"--HeartMonitor.period={heartbeat_ms}", f"--HeartMonitor.max_heartmonitor_misses={misses}"],
        delay=0,
        log_level=logging.WARNING,
    )
    with cluster as client:
        local, finished = LocalCluster(cluster, client, profile), threading.Event()
        threading.Thread(target=_watch, args=(local, finished), daemon=True).start()
        try:
            yield local
        finally:
            finished.set()


def _watch(cluster: LocalCluster, finished: threading.Event) -> None:
    """Give up when part of the cluster dies: the client would wait for ever, or time a smaller cluster."""
    while not finished.wait(0.5):
        for name, process in cluster.members.items():
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    continue
            if not finished.is_set():
                print(f"The {name} died during the benchmarks", file=sys.stderr, flush=True)
                os._exit(1)
