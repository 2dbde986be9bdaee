"""The parent's side of the harness: runs a worker under the subject's interpreter and streams back what it sends."""

import json
import os
import select
import time
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from nightbench.harness import probe
from nightbench.harness.deadline import Deadline
from nightbench.harness.environment import Environment
from nightbench.harness.locks import remove_folder
from nightbench.harness.processes import Child, Command, Workspace
from nightbench.model.errors import NightbenchError
from nightbench.model.units import quantity

Message = dict[str, Any]
"""What the worker gave to `probe.send`, with its `kind`."""


class Silence(NightbenchError):
    """A worker has sent nothing for too long."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"The measuring process sent nothing for {quantity(seconds, 's')}")
        self.seconds = seconds


def run_worker(
    worker: Path,
    request: Mapping[str, object],
    *,
    environment: Environment,
    workspace: Workspace,
    deadline: Deadline,
    env: Mapping[str, str] | None = None,
    grace: float = 3,
    in_turns: bool = False,
    pass_env: Collection[str] = (),
    patience: Callable[[], float | None] = lambda: None,
    prefix: Sequence[str] = (),
) -> Generator[Message]:
    """Run a worker and yield its messages. A crash or a timeout raises after the last one, with all processes ended.

    The worker starts in an empty folder of its own. Its request passes through a file, so secrets go in `env`.
    With `in_turns`, it stands still after each message of the kind "turn" until the next message is asked for.
    `patience` gives the seconds within which the next message must come, if there is a limit.
    `prefix` is a program to run the interpreter under.
    """
    folder = workspace.subfolder("worker")
    (folder / "request.json").write_text(json.dumps(request))
    reading, writing = os.pipe()
    waiting, resuming = os.pipe()
    passed = [writing, waiting] if in_turns else [writing]
    command: Command = [environment.python, probe.__file__, worker, folder / "request.json", *map(str, passed)]
    variables = {**environment.variables, "TMPDIR": str(folder), **(env or {})}
    with ExitStack() as stack:
        stack.callback(remove_folder, folder)
        for descriptor in (reading, waiting, resuming):
            stack.callback(os.close, descriptor)
        with os.fdopen(writing, "wb"):  # closed once the child has its own copy
            start = workspace.start(
                [*prefix, *command], env=variables, cwd=folder, pass_fds=passed, grace=grace, pass_env=pass_env
            )
            child = stack.enter_context(start)
        for message in map(json.loads, _lines(reading, child, deadline, patience)):
            yield message
            if message["kind"] == "turn":
                os.write(resuming, b".")
        if child.wait(deadline):
            raise child.failure("The measuring process")


def _lines(descriptor: int, child: Child, deadline: Deadline, patience: Callable[[], float | None]) -> Iterator[bytes]:
    unfinished, last = b"", time.monotonic()
    while True:
        # A forked descendant may hold the pipe open, so the child's exit ends the stream as well.
        exited = child.process.poll() is not None
        if select.select([descriptor], [], [], 0 if exited else min(0.5, deadline.remaining))[0]:
            chunk = os.read(descriptor, 1 << 16)
            if not chunk:
                return
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            yield from lines
            last = time.monotonic()
        elif exited:
            return
        elif (seconds := patience()) and time.monotonic() - last > seconds:
            raise Silence(seconds)
        deadline.check()
