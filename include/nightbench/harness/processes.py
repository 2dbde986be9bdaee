"""Child processes that can't outlive their work.

Each child inherits a marker variable, which stays with its descendants when they start sessions of their own or
are orphaned. A tree is found by that identity, never by name.
"""

import logging
import os
import re
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep
from typing import IO

import psutil

from nightbench.harness.caches import BUILDS
from nightbench.harness.deadline import Deadline
from nightbench.harness.eviction import CacheLimit
from nightbench.harness.instruments.output import END, GAP, KeptOutput
from nightbench.harness.locks import remove_folder, scratch_folder
from nightbench.harness.variables import inherited
from nightbench.model.credentials import secrets_in
from nightbench.model.errors import NightbenchError
from nightbench.model.os_errors import explained
from nightbench.model.redaction import redact

log = logging.getLogger(__name__)

Command = Sequence[str | Path]

MARKER = "NIGHTBENCH_TREE_"
PROXIES = ("*_PROXY", "*_proxy")
_START_SHOWN, _END_SHOWN = 200, 2000
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|)")
_LEAST_ROOM = 1_000_000


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def tree(identity: str, session: int | None = None) -> list[psutil.Process]:
    """The living processes that carry this marker or belong to this session, and their descendants."""
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if os.getsid(pid) == session or MARKER + identity in process.environ():
                found.update([process, *process.children(recursive=True)])
    return [process for process in found if process.pid != os.getpid() and _alive(process)]


def end_tree(identity: str, session: int | None = None, grace: float = 3) -> None:
    """Send SIGTERM to the tree and, after `grace` seconds, SIGKILL. Repeat for processes forked in the meantime."""
    for patience in (grace, 0, 0, 0):
        members = tree(identity, session)
        if not members:
            return
        for process in members:
            with suppress(psutil.Error):
                (process.terminate if patience else process.kill)()
        until = monotonic() + (patience or 2)
        while any(map(_alive, members)) and monotonic() < until:
            sleep(0.02)
        for process in filter(_alive, members):
            with suppress(psutil.Error):
                process.kill()


def printable(output: str, secrets: Iterable[str] = ()) -> str:
    """A child's output without secrets or terminal escapes. This comes before any cut, which could halve a secret."""
    return redact(_ESCAPE.sub("", output), {*secrets, *secrets_in(os.environ)})


def exit_error(what: str, code: int, output: str, lines: int = 5, secrets: Iterable[str] = ()) -> NightbenchError:
    """The error for a process that failed: how it ended, its last lines and, if it printed much, its first."""
    ending = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
    start, gap, end = printable(output, secrets).rpartition(GAP)
    last = "\n".join([line.strip() for line in end.splitlines() if line.strip()][-lines:])
    said = [start.strip().partition("\n")[0][:_START_SHOWN]] if gap else []
    if len(last) > _END_SHOWN:
        said, last = said or [last[:_START_SHOWN]], last[-_END_SHOWN:]
    return NightbenchError(f"{what} {ending}" + (f": {' … '.join([*said, last])}" if said or last else ""))


@dataclass(frozen=True)
class Child:
    process: subprocess.Popen[bytes]
    log: IO[bytes] | KeptOutput

    def output(self) -> str:
        """The start and the end of what it printed. Of a log file, the end."""
        if isinstance(self.log, KeptOutput):
            return self.log.text()
        size = os.fstat(self.log.fileno()).st_size
        return os.pread(self.log.fileno(), END, max(0, size - END)).decode(errors="replace")

    def wait(self, deadline: Deadline) -> int:
        try:
            return self.process.wait(deadline.remaining)
        except subprocess.TimeoutExpired:
            raise deadline.error() from None

    def failure(self, what: str, lines: int = 5) -> NightbenchError:
        return exit_error(what, self.process.returncode or 0, self.output(), lines)


@dataclass(frozen=True)
class Workspace:
    """A scratch folder, and the identity of every process started through it."""

    folder: Path
    full_home: Path | None = None
    """The home, if it had no room and the folder is elsewhere."""
    cache_limit: CacheLimit | None = None
    """Without one, building drops nothing from the home's caches."""

    @property
    def home(self) -> Path:
        """NIGHTBENCH_HOME, for what must outlast the workspace."""
        return self.full_home or self.folder.parents[1]

    @property
    def marker(self) -> dict[str, str]:
        """Environment variables that tie a process to this workspace, for processes that other code starts."""
        return {MARKER + self.folder.name: "1"}

    def subfolder(self, purpose: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=self.folder))

    @contextmanager
    def start(
        self,
        command: Command,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        pass_fds: Sequence[int] = (),
        log: Path | None = None,
        grace: float = 3,
        pass_env: Collection[str] = ("*",),
    ) -> Iterator[Child]:
        """Run a command for the length of the block, then end its whole tree.

        It gets `env`, and the variables that are `inherited` with this `pass_env`.
        """
        identity = uuid.uuid4().hex[:16]
        # The home may lie in the user's repository, which a git in a scratch folder or a build must not find.
        ceiling = {"GIT_CEILING_DIRECTORIES": f"{self.folder.parent}:{self.home / BUILDS}"}
        variables = {**inherited(pass_env), **ceiling, **(env or {}), **self.marker, MARKER + identity: "1"}
        with log.open("ab+") if log else closing(KeptOutput()) as output:
            try:
                process = subprocess.Popen(
                    command,
                    env=variables,
                    cwd=cwd or self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output.descriptor if isinstance(output, KeptOutput) else output,
                    stderr=subprocess.STDOUT,
                    pass_fds=pass_fds,
                    start_new_session=True,
                )
            except OSError as error:
                raise NightbenchError(f"Could not start {command[0]}: {error.strerror}: {error.filename}") from error
            try:
                yield Child(process, output)
            finally:
                end_tree(identity, process.pid, grace)
                process.wait()

    def run(
        self,
        what: str,
        command: Command,
        deadline: Deadline,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        pass_env: Collection[str] = ("*",),
    ) -> str:
        """The output of a command that must succeed. `what` names it in the error."""
        with self.start(command, env=env, cwd=cwd, pass_env=pass_env) as child:
            if child.wait(deadline):
                raise child.failure(what, lines=12)
            return child.output()


@contextmanager
def workspace(home: Path) -> Iterator[Workspace]:
    """A workspace whose processes and files are removed when the block ends, as are those that killed runs left."""
    parent = home / "work"
    with explained(f"{home} can't be written", "set NIGHTBENCH_HOME to a folder that can"):
        parent.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(parent).free >= _LEAST_ROOM:
        with scratch_folder(parent, _clear) as folder:
            yield Workspace(folder)
        return
    log.warning("The disk of %s is full, so scratch files go to %s", home, tempfile.gettempdir())
    with tempfile.TemporaryDirectory() as elsewhere, scratch_folder(Path(elsewhere), _clear) as folder:
        yield Workspace(folder, home)


def _clear(folder: Path) -> None:
    end_tree(folder.name)
    remove_folder(folder)
