"""Counts the instructions of a call or of a command, outside the kernel: with the hardware's counter, or Valgrind's."""

from __future__ import annotations

import ctypes
import gc
import os
import platform
import struct
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from .timing import TimedCall, no_preparation

INSTRUCTIONS = (0, 1)
"""The kernel's type and number of that event."""
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_DISABLED, _INHERIT, _PINNED, _USER_ONLY, _ENABLE_ON_EXEC = 1, 2, 4, 32 | 64, 1 << 12
_CLOSE_ON_EXEC = 8
_SHORT, _CALLS_OF_A_SHORT_ONE = 300_000, 100
"""A call of fewer instructions that needs no set-up is made so many times more, for their mean."""


class HardwareCounter:
    """Of this process and those that it starts. With `of_commands`, only of the programs that they execute."""

    def __init__(self, of_commands: bool = False, event: tuple[int, int] = INSTRUCTIONS) -> None:
        if sys.platform != "linux" or platform.machine() not in _PERF_EVENT_OPEN:
            raise OSError("This system has no known counter")
        # Pinned, it is never shared with other counters, which would make it an estimate.
        flags = _INHERIT | _PINNED | _USER_ONLY | (_DISABLED | _ENABLE_ON_EXEC if of_commands else 0)
        attributes = ctypes.create_string_buffer(struct.pack("IIQQQQQ", event[0], 64, event[1], 0, 0, 0, flags), 64)
        number, *arguments = map(ctypes.c_long, (_PERF_EVENT_OPEN[platform.machine()], 0, -1, -1, _CLOSE_ON_EXEC))
        self.descriptor: int = ctypes.CDLL(None, use_errno=True).syscall(number, attributes, *arguments)
        if self.descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def mark(self) -> int:
        if not (count := os.read(self.descriptor, 8)):
            raise OSError("Another program has taken the hardware counter")
        return int.from_bytes(count, sys.byteorder)

    def count_at(self, mark: int) -> int:
        return mark

    def close(self) -> None:
        os.close(self.descriptor)


class ValgrindCounter:
    """Cachegrind tells a count only when a process ends. A forked copy starts with its parent's, and so marks it."""

    def __init__(self, folder: str) -> None:
        self.folder, self.libc = Path(folder), ctypes.PyDLL(None)  # Python's own fork would run its handlers
        self.fork, self.exit = self.libc.fork, self.libc._exit

    def mark(self) -> int:
        return int(self.fork() or self.exit(0))

    def count_at(self, mark: int) -> int:
        os.waitpid(mark, 0)
        return counted_in([self.folder / f"{mark}.out"])

    def close(self) -> None:
        """It holds nothing."""


def has_hardware_counter() -> bool:
    """Some virtual machines offer one that never counts. With two kinds of cores, it would count on one kind alone."""
    try:
        with closing(HardwareCounter()) as counter:
            return counter.mark() < counter.mark() and not Path("/sys/devices/cpu_atom").exists()
    except OSError:
        return False


def counted_in(files: Iterable[Path]) -> int:
    """The sum of Cachegrind's files, which are then removed."""
    total = 0
    for file in files:
        total += int(file.read_bytes().rpartition(b"summary:")[2].split()[0])
        file.unlink()
    return total


def count_call(call: TimedCall, counter: HardwareCounter | ValgrindCounter) -> float:
    """Of one call. Nothing here may depend on a clock, or the count would."""

    def counted(action: Callable[[], object], calls: int) -> float:
        gc.collect()
        loop, mark = range(calls), counter.mark
        first, start = mark(), mark()
        for _ in loop:
            action()
        end = mark()
        before_a_mark, before, after = map(counter.count_at, (first, start, end))
        return max(0, after - before - (before - before_a_mark)) / calls

    if call.warmups:
        call.before()
        call.action()
    call.before()
    once = counted(call.action, 1)
    can_repeat = call.before is no_preparation and call.warmups
    return counted(call.action, _CALLS_OF_A_SHORT_ONE) if once < _SHORT and can_repeat else once
