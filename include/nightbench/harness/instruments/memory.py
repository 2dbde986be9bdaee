"""Peak memory from the kernel's high-water mark. Sampling misses short peaks, and ru_maxrss keeps the parent's."""

from __future__ import annotations

import ctypes
import gc
from collections.abc import Callable
from pathlib import Path

_PR_SET_THP_DISABLE = 41
_RESET_PEAK = "5"


def _status(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


def peak_memory(action: Callable[[], object]) -> int | None:
    """The bytes by which the call raises resident memory at most, or None where the system can't tell.

    Call it in a process that has done little else, since memory that Python holds in reserve is reused unseen.
    """
    libc = ctypes.CDLL(None)
    if hasattr(libc, "prctl"):
        libc.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)  # huge pages round each array up by a chance 0 to 2 MB
    gc.collect()
    if hasattr(libc, "malloc_trim"):
        libc.malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text(_RESET_PEAK)
        start = _status("VmRSS")
    except OSError:
        return None
    outcome = action()
    peak = _status("VmHWM")
    del outcome
    return max(0, peak - start)
