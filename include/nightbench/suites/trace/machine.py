"""The memory, threads and scratch space of the trace job."""

import logging
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from nightbench.harness.locks import file_lock, remove_folder
from nightbench.harness.testbed import usable_cores, usable_memory
from nightbench.model.errors import InputError
from nightbench.model.os_errors import explained
from nightbench.model.units import quantity
from nightbench.suites.trace.plan import TracePlan

log = logging.getLogger(__name__)

_MEMORY_A_THREAD = 500_000_000


@dataclass(frozen=True)
class Machine:
    scratch: Path
    memory: int

    @classmethod
    def of(cls, scratch: Path, memory: int | None) -> "Machine":
        ample = max(4, math.ceil(usable_cores())) * _MEMORY_A_THREAD
        return cls(scratch, memory or max(_MEMORY_A_THREAD, min(ample, usable_memory() // 2)))

    @property
    def threads(self) -> int:
        return max(1, min(math.ceil(usable_cores()), self.memory // _MEMORY_A_THREAD))

    @contextmanager
    def stage(self, name: str) -> Iterator[Path]:
        """A locked scratch folder. It is removed on success, and kept after a failure so that a retry can resume."""
        folder = self.scratch.absolute() / f"trace-{name}"
        with explained(f"The scratch folder {self.scratch} can't be written"):
            folder.mkdir(parents=True, exist_ok=True)
        with file_lock(self.scratch / f".trace-{name}.lock", f"Waiting for the other job that uses {folder}"):
            folder.mkdir(exist_ok=True)
            try:
                yield folder
            except BaseException:
                with suppress(OSError):
                    folder.rmdir()
                raise
            remove_folder(folder)


def free_space(stage: Path) -> int:
    return shutil.disk_usage(stage).free


def announce(plan: TracePlan, stage: Path, spill: int, *, at_most: bool = False) -> None:
    """Log how much will be read and spilled, and raise now if the scratch disk is too small for it."""
    free, cluster = free_space(stage), plan.question.cluster
    needed, room = quantity(spill, "B"), quantity(free, "B")
    said = "Cluster %s: reading %s, and spilling %s %s to %s, which has %s free"
    log.info(said, cluster, plan.extent, "up to" if at_most else "about", needed, stage.parent, room)
    if spill > free:
        raise InputError(
            f"Cluster {cluster} needs about {needed} of scratch space, and {stage.parent} "
            f"has {room} free: make room, or name a larger disk with --scratch or the setting"
        )
