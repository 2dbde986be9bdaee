"""Skips a benchmark for which the machine lacks memory, disk or open files."""

from __future__ import annotations

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nightbench.harness.probe import Probe

_COPIES_IN_MEMORY = 2.5
"""The original, what was loaded, and room to compare them."""
_SHORTAGES = {
    errno.ENOSPC: "The disk is full",
    errno.EDQUOT: "The disk quota is used up",
    errno.ENOMEM: "There is too little memory, or `vm.max_map_count` is too low",
    errno.EMFILE: "Each mapped array holds a file open, and `ulimit -Hn` allows too few",
}


def require(probe: Probe, weight: int, writes: bool) -> None:
    """Raise `Unavailable` unless there is room for a dataset of this many bytes."""
    for what, needed, free in (
        ("memory", weight * _COPIES_IN_MEMORY, probe.request["memory"]),
        ("disk space", weight * 1.1 * writes, shutil.disk_usage(probe.request["folder"]).free),
    ):
        if needed > free:
            raise probe.Unavailable(
                f"It needs about {needed / 1e6:,.0f} MB of {what}, and {free / 1e6:,.0f} MB are free"
            )


def fits_twice(probe: Probe, weight: int) -> bool:
    """Whether two sides can take turns: the one that waits holds on to its data."""
    return bool(2 * weight * _COPIES_IN_MEMORY < probe.request["memory"])


@contextmanager
def shortages(probe: Probe) -> Iterator[None]:
    """Running out of something inside the block skips the benchmark, and does not fail it."""
    try:
        yield
    except MemoryError as error:
        raise probe.Unavailable("There is too little memory") from error
    except OSError as error:
        if error.errno in _SHORTAGES:
            raise probe.Unavailable(_SHORTAGES[error.errno]) from error
        raise
