"""Peak memory from the kernel's high-water mark. Sampling misses short peaks, and ru_maxrss keeps the parent's."""

from __future__ import annotations

import ctypes
import gc
from collections.abc import Callable
from pathlib import Path

_PR_SET_THP_DISABLE = 41
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GLIBC_DEFAULT_LIMIT = 128 * 1024
_RESET_PEAK = "5"
_ARENA = 1 << 20
_SMALL_OBJECT = 400
_MOST_RESERVE = 1 << 30


def _status(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


def _use_up_reserve() -> object:
    """Fill the pages that Python's allocator holds free, which the call would otherwise reuse unseen.

    How many there are is chance: compiling a module leaves megabytes. They are gone once a new arena is in use.
    """
    ballast: object = None
    start = _status("VmRSS")
    for _ in range(_MOST_RESERVE // (256 * _SMALL_OBJECT)):
        if _status("VmRSS") - start > 1.25 * _ARENA:
            break
        for _ in range(256):
            ballast = (ballast, bytes(_SMALL_OBJECT))
    return ballast


def peak_memory(action: Callable[[], object]) -> int | None:
    """The bytes by which the call raises resident memory at most, or None where the system can't tell."""
    from concurrent.futures import ThreadPoolExecutor

    # glibc gives a new thread a heap of its own, free of the holes that earlier work left.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_measure, action).result()


def _measure(action: Callable[[], object]) -> int | None:
    libc = ctypes.CDLL(None)
    if hasattr(libc, "prctl"):
        libc.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)  # huge pages round each array up by a chance 0 to 2 MB
    if hasattr(libc, "mallopt"):
        # glibc raises these limits as big blocks are freed, so what it holds on to would depend on the past.
        libc.mallopt(_M_MMAP_THRESHOLD, _GLIBC_DEFAULT_LIMIT)
        libc.mallopt(_M_TRIM_THRESHOLD, _GLIBC_DEFAULT_LIMIT)
    gc.collect()
    try:
        ballast = _use_up_reserve()
        if hasattr(libc, "malloc_trim"):
            libc.malloc_trim(0)
        Path("/proc/self/clear_refs").write_text(_RESET_PEAK)
        start = _status("VmRSS")
    except OSError:
        return None
    outcome = action()
    peak = _status("VmHWM")
    del outcome, ballast
    return max(0, peak - start)
