"""Runs git. Nothing else in nightbench starts it."""

import subprocess
import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path

from nightbench.harness.caches import WillNotBuild
from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import MARKER, PROXIES, end_tree, exit_error
from nightbench.harness.variables import inherited
from nightbench.model.errors import NightbenchError

_LOGINS = ("GIT_*", "SSH_*", "GH_TOKEN", "GITHUB_TOKEN", *PROXIES)
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",  # a reference may be a commit that was force-pushed away
    "maintenance.auto=false",
)
_SECONDS_TO_READ = 300


class GitFailed(WillNotBuild):
    """git could not be started, or exited with an error."""


def git(
    folder: Path, *arguments: str | Path, deadline: Deadline | None = None, env: Mapping[str, str] | None = None
) -> str:
    """What git prints when it runs in that folder. It runs no hook, and refreshes no index."""
    identity, deadline = uuid.uuid4().hex[:16], deadline or Deadline(_SECONDS_TO_READ)
    try:
        process = subprocess.Popen(
            ["git", *(word for each in _SETTINGS for word in ("-c", each)), "-C", folder, *arguments],
            env={**inherited(_LOGINS), **_VARIABLES, **(env or {}), MARKER + identity: "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        raise GitFailed(f"Could not start git: {error.strerror}") from error
    with process:
        try:
            printed, complaints = process.communicate(timeout=deadline.remaining)
        except subprocess.TimeoutExpired:
            raise deadline.error() from None
        finally:
            if process.returncode is None:
                end_tree(identity, process.pid)
    if process.returncode:
        raise GitFailed(str(exit_error("git", process.returncode, complaints, lines=12)))
    return printed.removesuffix("\n")


def read_git(folder: Path, *arguments: str) -> str:
    """What a git command that only reads prints, or "" if it fails."""
    try:
        return git(folder, *arguments, env={"GIT_NO_LAZY_FETCH": "1"})
    except NightbenchError:
        return ""


def edited_files(folder: Path) -> list[str]:
    """The tracked files in or below the folder that differ from the last commit, by their paths from there."""
    start = len("XY ") + len(read_git(folder, "rev-parse", "--show-prefix"))
    # `git diff` would write the index, and the Git LFS filter its own folder.
    with tempfile.TemporaryDirectory() as elsewhere:
        options = "--porcelain", "-z", "--no-renames", "--untracked-files=no"
        listing = git(folder, "-c", f"lfs.storage={elsewhere}", "status", *options, ".")
    return [line[start:] for line in listing.split("\0") if line]
