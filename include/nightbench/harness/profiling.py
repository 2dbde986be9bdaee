"""The parent's side of profiling: what py-spy is asked for, and stacks that compare across environments.

A suite puts `Profiler(...).request()` in its worker's request as `profiler`, the worker calls `probe.profile`, and
`Profiler.read` turns each message of the kind `profile` into a profile or a note.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from time import sleep

import nightbench
from nightbench.harness.deadline import Deadline
from nightbench.harness.instruments.sampler import profiled_call
from nightbench.harness.processes import Workspace
from nightbench.harness.waits import without_waits
from nightbench.harness.worker import Message
from nightbench.model.errors import NightbenchError
from nightbench.model.profile import Profile
from nightbench.model.result import Note

ALLOW_PTRACE = (
    "allow ptrace with `sysctl kernel.yama.ptrace_scope=0` on a host, `--cap-add SYS_PTRACE` in Docker, "
    "or SYS_PTRACE under securityContext.capabilities.add in Kubernetes"
)
OWN_CODE = "(the benchmark itself)"
"""Stands for time in the worker's own frames, and in native code that they call directly."""

SEES_NATIVE_FRAMES = sys.platform == "linux" and platform.machine() in ("x86_64", "aarch64")

Frames = list[tuple[str, str]]
"""Functions with their files, from the root."""

_PRIVILEGED = "py-spy-ptrace"
_FRAME = re.compile(r"(?P<function>.*?) \((?P<file>.*?)\)(?:;|$)")
_LIBRARY = re.compile(r"([^/]+?)(-[0-9a-f]{8}|\.cpython-[\w-]+|\.abi3)?\.so[.\d]*$")
_PLUMBING = re.compile(
    r"(^|/)(ld-linux|lib(c|m|dl|gcc_s|pthread|python[\d.]*t?|stdc\+\+))[.-][^/]*$|(^|/)python[\d.]*t?$|^<unknown>$"
    r"|^\[v(dso|syscall)\]$|/vgpreload_|^\?\?\?$"
    r"|(^|/)(Include|Modules|Objects|Parser|Programs|Python|csu|malloc|nptl|sysdeps|_?memray)/.*\.(c|cpp|h|S|inc)$"
)
"""Native code that is the interpreter's or the system's. Its share goes to the frame that called it."""
_DENIED = re.compile(r"permission denied|not permitted|requires root|ptrace", re.IGNORECASE)
_HARNESS = f"{Path(nightbench.__file__).parent}{os.sep}"


def find_py_spy() -> str:
    """The path of py-spy, preferably the one installed with nightbench. A subject does not need its own."""
    # The image's copy with CAP_SYS_PTRACE, which the kernel refuses to start in a container that lacks it.
    with suppress(OSError, subprocess.CalledProcessError):
        subprocess.run([_PRIVILEGED, "--version"], capture_output=True, check=True)
        return _PRIVILEGED
    program = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or shutil.which("py-spy")
    if not program:
        raise NightbenchError("py-spy is not installed, so nothing can be profiled: pip install py-spy")
    return program


def check_profiler(workspace: Workspace) -> str:
    """For `doctor`: say that py-spy can attach to another process, or raise the cause and the remedy."""
    program, deadline = find_py_spy(), Deadline(60)
    with workspace.start([sys.executable, "-uIc", "import time; print('ready'); time.sleep(60)"]) as target:
        while not target.output():
            deadline.check()
            sleep(0.01)
        with workspace.start([program, "dump", "--nonblocking", "--pid", str(target.process.pid)]) as spy:
            if spy.wait(deadline):
                raise NightbenchError(f"py-spy can't attach: {refusal_cause(spy.output())}")
    return "py-spy can attach"


class Refusal(Note):
    """py-spy could not attach to a process."""


@dataclass(frozen=True)
class Profiler:
    samples: int
    """The workload repeats until each process has given about this many."""
    longest: float
    """Seconds after which it is not started again, however few samples there are."""
    waits: bool
    """Whether time asleep or blocked counts. Without it, a profile shows the running threads of a process."""
    rate: int = 400
    native: bool = False
    """Whether frames in extension modules are shown. That needs `waits`, and `SEES_NATIVE_FRAMES`."""
    sleeps: bool = False
    """In place of `waits`, where threads work together: time asleep or blocked counts, unless it is spent waiting."""
    descendants: str | None = None
    """A name for one more profile, of all that the profiled process starts."""

    def request(self) -> dict[str, object]:
        return {"program": find_py_spy(), **asdict(self)}

    def read(self, message: Message) -> Profile | Note:
        benchmark, process = message["benchmark"], message["process"]
        if "refusal" in message:
            return Refusal(
                text=f"The timings stand, but there are no profiles of the {process}: "
                f"{refusal_cause(message['refusal'])}."
            )
        stacks = fold(message["stacks"], only_workload=self.waits)
        if self.sleeps:
            stacks = without_waits(stacks)
        if not stacks:
            return Note(text=f"{benchmark} has no profile of the {process}: no sample showed any work there.")
        found = Profile(benchmark=benchmark, process=process, rate=self.rate, calls=message["calls"], stacks=stacks)
        if not self.waits:
            return found
        # The pauses lengthen a call, threefold on a busy machine, so the samples give only its shares.
        return found.with_total(message["call_seconds"]).but(covers=1)


def allocations_profile(benchmark: str, raw: str) -> Profile | Note:
    if stacks := named_stacks(_parsed(raw)):
        return Profile(benchmark=benchmark, process="process", rate=1, calls=1, unit="B", stacks=stacks)
    return Note(text=f"memray saw no allocation in {benchmark}")


def refusal_cause(said: str) -> str:
    if _DENIED.search(said):
        return f"py-spy may not read other processes; {ALLOW_PTRACE}"
    return "py-spy said: " + (" ".join(said.split())[:300].rstrip(".") or "nothing")


def fold(raw: str, *, only_workload: bool) -> dict[str, int]:
    """py-spy's raw stacks without the harness: its frames, and its work between the calls of the workload."""

    def is_workload(frames: Frames) -> bool:
        own = [function for function, file in frames if file.startswith(_HARNESS)]
        return profiled_call.__name__ in own or not (own or only_workload)

    return named_stacks((frames, samples) for frames, samples in _parsed(raw) if is_workload(frames))


def _parsed(raw: str) -> Iterator[tuple[Frames, int]]:
    for stack, _, samples in (line.rpartition(" ") for line in raw.splitlines()):
        if frames := _FRAME.findall(stack):
            yield frames, int(samples)


def is_plumbing(file: str) -> bool:
    return bool(_PLUMBING.search(file))


def named_stacks(parsed: Iterable[tuple[Frames, int]]) -> dict[str, int]:
    """Folded, without the harness and the plumbing."""
    stacks: Counter[str] = Counter()
    for frames, samples in parsed:
        roots = (place for place, (function, _) in enumerate(frames) if function == profiled_call.__name__)
        below = frames[next(roots, 0) :]  # above the timed call are a framework's frames
        names = [_frame(*each) for each in below if not each[1].startswith(_HARNESS) and not is_plumbing(each[1])]
        kept = (name for name, caller in zip(names, ["", *names], strict=False) if name != caller or name[0] != "(")
        stacks[";".join(kept) or OWN_CODE] += samples
    return dict(stacks)


@cache
def _frame(function: str, file: str) -> str:
    """A name that is the same in each environment. A stripped library's frames are just the library."""
    library = _LIBRARY.search(file)
    place = f"{library[1]}.so" if library else _module_file(file)
    is_unnamed = function.startswith(("0x", "<unknown>"))
    return (f"({place})" if is_unnamed else f"{function} ({place})").replace(";", ",")


@cache
def _module_file(file: str) -> str:
    """The file's path relative to its import root."""
    if installed := re.search(r".*/(?:site-packages|dist-packages|lib(?:64)?/python3\.\d+t?)/(.+)", file):
        return installed[1]
    if not file.startswith("/"):
        return file
    path = Path(file)
    root = next((folder for folder in path.parents if not (folder / "__init__.py").exists()), path.parent)
    return path.relative_to(root).as_posix()
