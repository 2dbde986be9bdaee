"""A local path as a subject: pinned to its commit if it holds just that, and otherwise kept as a wheel."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from nightbench.harness.caches import SNAPSHOTS
from nightbench.harness.clones import Clone, edited_files
from nightbench.harness.deadline import Deadline
from nightbench.harness.git import GitFailed
from nightbench.harness.processes import Workspace
from nightbench.harness.repositories import Mirror, commit_in
from nightbench.model.subject import Snapshot

_MOST_FILES = 50
_NOT_SOURCE = shutil.ignore_patterns(
    *(".git", ".venv", "venv", ".tox", ".nightbench", "__pycache__", "node_modules"),
    *("temp.linux-*", "lib.linux-*"),  # setuptools would reuse what was compiled at another time
)
_SOURCE = "source"


def why_a_snapshot(path: Path) -> Snapshot | None:
    """None if the path holds exactly what its last commit does."""
    clone = Clone(path)
    try:
        if below := clone.requirement:
            edited = edited_files(clone.git)
            return Snapshot(below=below, files=tuple(edited[:_MOST_FILES]), edited=len(edited)) if edited else None
        if clone.owner not in (None, os.getuid()):
            clone.git("rev-parse", "HEAD")
    except GitFailed as error:
        return Snapshot(obstacle=" ".join(str(error).split()))
    return Snapshot()


def copy_of(path: Path, workspace: Workspace, deadline: Deadline) -> Path:
    """Build backends leave files in the tree, and run git there. So the copy gets a repository of its own."""
    copy, clone = workspace.subfolder("source") / _SOURCE, Clone(path)
    if (path / ".git").exists() and (commit := commit_in(clone.git, "HEAD")):
        Mirror(f"file://{path}", workspace, deadline).check_out(commit, copy, with_files=False)
    return shutil.copytree(path, copy, symlinks=True, ignore=_NOT_SOURCE, dirs_exist_ok=True)


def keep(wheel: Path, home: Path, source: Callable[[], Path] | None) -> Path:
    """Save the wheel under its digest. If it holds compiled code, its source is saved too, to build it afresh."""
    kept = home / SNAPSHOTS / hashlib.sha256(wheel.read_bytes()).hexdigest()[:16] / wheel.name
    kept.parent.mkdir(parents=True, exist_ok=True)
    if source and not wheel.name.endswith("-any.whl") and not kept.exists():
        shutil.rmtree(kept.with_name(_SOURCE), ignore_errors=True)
        shutil.move(source(), kept.with_name(_SOURCE))
    return shutil.copyfile(wheel, kept)


def source_of(pin: str) -> Path | None:
    """The saved source, if the pin is that of a snapshot with compiled code."""
    wheel = Path(unquote(pin.partition("file://")[2]))
    is_snapshot = wheel.parent.parent.name == SNAPSHOTS
    return wheel.with_name(_SOURCE) if is_snapshot and wheel.with_name(_SOURCE).is_dir() else None
