"""Times a command, and reads its peak memory. Or it counts the command's instructions."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import re
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path
from signal import SIGKILL, SIGPIPE
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nightbench.harness.probe import Probe

MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024
_ADOPT_ORPHANS = 36
"""Linux's PR_SET_CHILD_SUBREAPER."""
_WAITING_SUBSHELL = '(read -r _pid _ </proc/self/stat; echo "$_pid" >&8; read -r _ <&9 && exec "$@" 8>&- 9<&-); :'


def run(command: list[str], output: int) -> tuple[int, dict[str, float]]:
    """The exit code and the figures. CPU time includes the children that the command waited for."""
    if not shutil.which(command[0]):
        code = errno.EACCES if "/" in command[0] and os.path.exists(command[0]) else errno.ENOENT  # noqa: PTH110
        raise OSError(code, os.strerror(code))
    child, start = (_start_small if sys.platform == "linux" else _start)(command, {1: output, 2: output})
    _, status, usage = os.wait4(child, 0)
    wall = time.perf_counter() - start
    figures = {"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "memory": usage.ru_maxrss * MAXRSS_UNIT}
    return os.waitstatus_to_exitcode(status), figures


def _start(command: list[str], descriptors: dict[int, int]) -> tuple[int, float]:
    """The process, and when it started."""
    actions, start = [(os.POSIX_SPAWN_DUP2, ours, its) for its, ours in descriptors.items()], time.perf_counter()
    # Python ignores SIGPIPE, and a pipeline that inherited that would not end as it does in a shell.
    return os.posix_spawnp(command[0], command, os.environ, file_actions=actions, setsigdef=[SIGPIPE]), start


def _start_small(command: list[str], descriptors: dict[int, int]) -> tuple[int, float]:
    """A process's peak memory starts at its parent's, and this one's would hide a small command's.

    So a shell forks the command's process, which waits. The shell is killed, this process adopts the orphan, and only
    then do the clock and the command start.
    """
    ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)
    # A shell would drop the variables whose names it can't spell.
    unspellable = [f"{name}={value}" for name, value in os.environ.items() if not re.fullmatch(r"[A-Za-z_]\w*", name)]
    command = ["env", *unspellable, *command] if unspellable else command
    (listening, telling), (waiting, releasing) = os.pipe(), os.pipe()
    passed = {its: fcntl.fcntl(ours, fcntl.F_DUPFD_CLOEXEC, 10) for its, ours in {8: telling, 9: waiting}.items()}
    shell, _ = _start(["/bin/sh", "-c", _WAITING_SUBSHELL, "sh", *command], {**descriptors, **passed})
    for descriptor in (telling, waiting, *passed.values()):
        os.close(descriptor)
    with open(listening) as told, open(releasing, "wb", buffering=0) as gate:  # noqa: PTH123
        child = int(told.readline())
        os.kill(shell, SIGKILL)
        os.waitpid(shell, 0)
        start = time.perf_counter()
        gate.write(b"\n")
    return child, start


def _count(probe: Probe, command: list[str], valgrind_folder: str | None) -> None:
    hardware = None if valgrind_folder else probe.HardwareCounter(of_commands=True)
    with closing(probe.KeptOutput()) as output:
        child, _ = _start(command, {1: output.descriptor, 2: output.descriptor})
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            probe.send("failure", code=code, output=output.text())
        elif hardware:
            probe.send("count", count=hardware.mark())
        else:
            probe.send("count", count=probe.counted_in(Path(str(valgrind_folder)).glob("*.out")))


def main(probe: Probe) -> None:
    request = probe.request
    os.chdir(request["cwd"])
    if probe.is_counting:
        _count(probe, request["command"], request["counter"]["valgrind"])
        return
    for number in range(request["runs"]):
        probe.turn(request["benchmark"], number)
        with closing(probe.KeptOutput()) as output:
            try:
                code, figures = run(request["command"], output.descriptor)
            except OSError as error:
                probe.send("unstarted", reason=error.strerror)
                return
            if code:
                probe.send("failure", code=code, output=output.text())
                return
        probe.send("run", **figures)
