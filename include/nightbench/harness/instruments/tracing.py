"""Notes which functions a process runs and which files it reads. What it can't follow, it says that it can't."""

from __future__ import annotations

import cProfile
import ctypes
import hashlib
import os
import resource
import sys
import sysconfig
import traceback
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any

_UNFOLLOWED = {
    **dict.fromkeys(("os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen"), "starts a process"),
    "cpython.PyInterpreterState_New": "starts another interpreter",
    "sys.setprofile": "profiles itself",
}
"""By audit event."""
_ASKS_GIT = "pytest_benchmark."
"""It starts processes to name its result files."""
_IMPORTER = "<frozen importlib._bootstrap_external>"
_TOOL = 4
"""An id of `sys.monitoring` that debuggers, profilers and coverage leave free."""


class Tracer:
    def __init__(self, ignored: Sequence[str]) -> None:
        """Code in the `ignored` folders is left out, as is the standard library."""
        self._ignored = tuple(each + os.sep for each in ignored)
        self._standard = sysconfig.get_path("stdlib") + os.sep
        self._ran: dict[int, CodeType] = {}
        """By `id`, since equal code of different files compares equal."""
        self._read = {*_module_files()}
        """What was imported before the trace began counts whole."""
        self._unfollowed: str | None = None
        self._told: set[object] = set()
        self._last_thread = _new_thread_number()
        self.excuse_children()

        def on_first_call(code: CodeType, offset: int) -> object:
            self._ran[id(code)] = code
            return monitoring.DISABLE

        monitoring: Any = getattr(sys, "monitoring", None)
        self._profiler = None
        if monitoring:
            monitoring.use_tool_id(_TOOL, "nightbench")
            monitoring.register_callback(_TOOL, monitoring.events.PY_START, on_first_call)
            monitoring.set_events(_TOOL, monitoring.events.PY_START)
        else:  # before Python 3.12, this is several times faster than a function of our own
            self._profiler = cProfile.Profile(subcalls=False, builtins=False)
            self._profiler.enable()
        sys.addaudithook(self._auditor())

    def fork(self) -> int:
        """For the worker's own forks, in which the trace goes on."""
        before, child = self._unfollowed, os.fork()
        self._unfollowed = before
        self.excuse_children()
        return child

    def excuse_children(self) -> None:
        """The processes that have ended so far were the worker's own."""
        self._faults_of_children: int | None = _faults_of_children()

    def news(self) -> dict[str, Any]:
        """What has been seen since this was last asked, in this process or the one that it was forked from."""
        before, self._last_thread = self._last_thread, _new_thread_number()
        if self._last_thread != before + 1:
            self._unfollowed = self._unfollowed or "starts a thread"
        if _has_children() or self._faults_of_children not in (None, _faults_of_children()):  # from native code
            self._unfollowed = self._unfollowed or "starts a process"
        codes = [*self._ran.values(), *(frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))]
        finished = (each.code for each in self._profiler.getstats()) if self._profiler else ()
        codes += [each for each in finished if isinstance(each, CodeType)]
        places = {(each.co_filename, each.co_firstlineno * (each.co_name != "<module>")) for each in codes} - self._told
        files = {each for each in [*self._read] if self._counts(each)} - self._told
        self._told |= {*places, *files}
        return {
            "ran": [(_absolute(file), line) for file, line in places if self._counts(file)],
            "read": [*files],
            "unfollowed": self._unfollowed,
        }

    def _counts(self, file: str) -> bool:
        return not (self._is_standard(file) or file.startswith((*self._ignored, "<")))

    def _is_standard(self, file: str) -> bool:
        return file.startswith(self._standard) and "-packages" not in file[len(self._standard) :]

    def _caller(self) -> str:
        """The module that has raised the audit event, through the standard library or not."""
        frame: FrameType | None = sys._getframe(2)
        while frame and self._is_standard(frame.f_code.co_filename):
            frame = frame.f_back
        return str(frame.f_globals.get("__name__")) if frame else ""

    def _auditor(self) -> Any:
        """A closure is quicker than a method, and every `id()` calls it."""

        def audit(event: str, details: tuple[Any, ...]) -> None:
            if event == "object.__getattr__":
                # A compiler such as Numba takes a function's code, and never calls it.
                if type(details[0]) is FunctionType and details[1] == "__code__" and not is_looking:
                    is_looking.append(True)
                    code = details[0].__code__  # which raises this event again
                    self._ran[id(code)] = code
                    is_looking.clear()
            elif event == "open":
                path, _, flags = details
                is_read = not isinstance(path, int) and flags & os.O_ACCMODE != os.O_WRONLY
                if is_read and not _is_imported():
                    self._read.add(_absolute(os.fsdecode(path)))
            elif event in _UNFOLLOWED and self._caller().startswith(_ASKS_GIT):
                self._faults_of_children = None
            elif event in _UNFOLLOWED:
                self._unfollowed = self._unfollowed or _UNFOLLOWED[event]

        is_looking: list[bool] = []
        return audit


def content_digest(file: Path) -> str:
    whole = hashlib.sha256()
    with file.open("rb") as content:
        for block in iter(partial(content.read, 1 << 20), b""):
            whole.update(block)
    return whole.hexdigest()


def _is_imported() -> bool:
    """Whether the file that is being opened is a module that is about to run."""
    with suppress(ValueError):
        caller = sys._getframe(2).f_back
        return bool(caller and caller.f_code.co_filename == _IMPORTER and caller.f_code.co_name == "get_code")
    return False


def _absolute(file: str) -> str:
    with suppress(OSError):
        return os.path.abspath(file)  # noqa: PTH100 - as few traced calls as can be
    return file


def _module_files() -> list[str]:
    files = (getattr(each, "__dict__", {}).get("__file__") for each in sys.modules.values())
    return [each for each in files if isinstance(each, str)]


def _new_thread_number() -> int:
    """Python numbers every thread that runs any of its code, even a native one. No audit event tells of those."""

    def call(name: str, result: Any, *pointers: int) -> Any:
        return ctypes.PYFUNCTYPE(result, *[ctypes.c_void_p] * len(pointers))((name, ctypes.pythonapi))(*pointers)

    state = call("PyThreadState_New", ctypes.c_void_p, call("PyInterpreterState_Get", ctypes.c_void_p))
    number: int = call("PyThreadState_GetID", ctypes.c_uint64, state)
    call("PyThreadState_Clear", None, state)
    call("PyThreadState_Delete", None, state)
    return number


def _faults_of_children() -> int:
    """It grows with every child that has ended."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True
