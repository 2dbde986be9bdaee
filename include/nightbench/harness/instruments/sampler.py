"""Repeats a workload while py-spy samples this process, and any others that take part."""

from __future__ import annotations

import ctypes
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

_PR_SET_PTRACER = 0x59616D61
_CALIBRATION_SECONDS = 0.2
_INHERITED = re.compile(r".*;(?=[\w.]*_bootstrap \([^;]*/multiprocessing/process\.py\))")
"""The frames that a forked worker has from its parent."""


class _Spy:
    def __init__(self, options: Mapping[str, Any], pid: int, output: Path) -> None:
        self.pid, self.output = pid, output
        command = [options["program"], "record", "--pid", str(pid), "--rate", str(options["rate"]), "--output", output]
        command += ["--format", "raw", "--full-filenames", "--nolineno"]
        # Pausing one thread is cheap and keeps stacks whole. Pausing a busy cluster would double its run time.
        command += ["--idle"] if options["waits"] else ["--nonblocking"]
        command += ["--idle"] if options.get("sleeps") else []
        command += ["--subprocesses"] if options.get("descendants") else []
        command += ["--native"] if options.get("native") else []
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.said = ""

    def attached(self) -> bool:
        assert self.process.stdout
        for line in self.process.stdout:
            if "Sampling process" in line:
                return True
            self.said += line
        return False

    def stop(self) -> None:
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGINT)
            self.said += self.process.communicate()[0]


def _cpu_seconds(pid: int) -> float:
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return time.monotonic()


def _admit_own_children() -> None:
    """Allow this process's children to ptrace it, which Yama forbids by default."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "prctl"):
        libc.prctl(_PR_SET_PTRACER, ctypes.c_ulong(os.getpid()), 0, 0, 0)


def profiled_call(action: Callable[[], object]) -> object:
    """The root of every stack that belongs to the workload; the parent cuts stacks at this frame."""
    return action()


def record(
    action: Callable[[], object],
    processes: Mapping[str, int | Sequence[int]],
    options: Mapping[str, Any],
    before: Callable[[], object],
) -> Iterator[dict[str, object]]:
    """For each named process or group, py-spy's raw `stacks` with the `calls` that they cover, or its `refusal`."""
    _admit_own_children()
    calibration = min(_CALIBRATION_SECONDS, options["samples"] / options["rate"] / 4)
    undisturbed = _one_call(action, before, calibration) if options["waits"] else None
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        groups: dict[str, list[_Spy]] = {}
        for name, pids in processes.items():
            group = []
            try:
                for pid in [pids] if isinstance(pids, int) else pids:
                    group.append(_Spy(options, pid, Path(folder, str(pid))))
                    running.callback(group[-1].stop)
            except OSError as error:
                yield {"process": name, "refusal": str(error)}
                continue
            if refused := [spy for spy in group if not spy.attached()]:
                yield {"process": name, "refusal": refused[0].said}
            else:
                groups[name] = group
        if not groups:
            return
        calls = _repeat(action, before, [[spy.pid for spy in group] for group in groups.values()], options)
        running.close()
        for name, group in groups.items():
            if refused := [spy for spy in group if not spy.output.exists()]:
                yield {"process": name, "refusal": refused[0].said}
                continue
            raw = "".join(spy.output.read_text(errors="replace") for spy in group)
            for process, stacks in _by_process(raw, name, options.get("descendants")).items():
                yield {"process": process, "stacks": stacks, "calls": calls, "call_seconds": undisturbed}


def by_lineage(raw: str) -> Iterator[tuple[bool, str]]:
    """Whether each stack of `--subprocesses` is a descendant's, and the stack with its count.

    It starts with the command lines of its process's ancestors and of the process, which may hold any character.
    """
    for record in re.split(r'^process \d+:"', raw, flags=re.MULTILINE)[1:]:
        lineage, _, stack = record.rstrip("\n").rpartition('";')
        if lineage and not stack.startswith("process "):
            yield bool(re.search(r'";process \d+:"', lineage)), stack


def _by_process(raw: str, name: str, descendants: str | None) -> dict[str, str]:
    """Part the stacks of a process from those of its descendants, if py-spy followed them."""
    if not descendants:
        return {name: raw}
    lines: dict[str, list[str]] = {name: [], descendants: []}
    for is_below, stack in by_lineage(raw):
        inherited = _INHERITED.match(stack)
        lines[descendants if is_below else name].append(stack[inherited.end() if inherited else 0 :])
    return {process: "\n".join(stacks) for process, stacks in lines.items()}


def _one_call(action: Callable[[], object], before: Callable[[], object], calibration: float) -> float:
    """The seconds that a call takes with no profiler attached."""
    seconds: list[float] = []
    until = time.monotonic() + calibration
    while not seconds or time.monotonic() < until:
        before()
        start = time.perf_counter()
        outcome = action()
        seconds.append(time.perf_counter() - start)
        del outcome
    return sorted(seconds)[(len(seconds) - 1) // 2]


def _repeat(
    action: Callable[[], object], before: Callable[[], object], groups: list[list[int]], options: Mapping[str, Any]
) -> int:
    """Call the action until each group has given enough samples or the time is up. Return the number of calls."""
    needed = options["samples"] / options["rate"]
    busy_before = {pid: _cpu_seconds(pid) for pids in groups for pid in pids}
    calls, seconds, until = 0, 0.0, time.monotonic() + options["longest"]
    while True:
        before()
        start = time.perf_counter()
        outcome = profiled_call(action)
        seconds += time.perf_counter() - start
        calls += 1
        del outcome
        used = (sum(_cpu_seconds(pid) - busy_before[pid] for pid in pids) for pids in groups)
        busy = seconds if options["waits"] else min(used)
        if busy >= needed or time.monotonic() >= until:
            return calls
