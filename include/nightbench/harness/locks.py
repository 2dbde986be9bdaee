"""Locks that the kernel releases when their holder dies, even by `kill -9`."""

import fcntl
import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nightbench.model.os_errors import explained

log = logging.getLogger(__name__)


def try_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    with explained(f"The lock {path} can't be opened"):
        path.parent.mkdir(parents=True, exist_ok=True)
        # In a sticky folder such as /tmp, O_CREAT on another user's file is refused.
        descriptor = os.open(path, os.O_RDONLY | (0 if path.exists() else os.O_CREAT), 0o644)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def file_lock(path: Path, waiting: str = "") -> Iterator[None]:
    """Hold a lock that any user of the host can take in turn."""
    with _opened(path) as descriptor:
        if not try_lock(descriptor):
            if waiting:
                log.info(waiting)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def is_held(path: Path) -> bool:
    with _opened(path) as descriptor:
        return not try_lock(descriptor)


def waiting_room(path: Path) -> Path:
    """The lock that those who wait for the host's lock share, so that a backfill can tell."""
    return path.with_name(f"{path.name}.waiting")


@contextmanager
def host_lock(path: Path) -> Iterator[None]:
    """The lock that all timed work on a host holds, because Airflow's pool does not cover the CLI."""
    with _opened(waiting_room(path)) as waiting:
        fcntl.flock(waiting, fcntl.LOCK_SH)
        with file_lock(path, f"Waiting for other timed work on this host to end (it holds {path})"):
            fcntl.flock(waiting, fcntl.LOCK_UN)
            yield


@contextmanager
def claimed_folder(parent: Path) -> Iterator[Path]:
    """A new, locked folder. `abandoned_folders` skips it until the block ends or the process dies."""
    folder = parent / uuid.uuid4().hex[:16]
    with file_lock(parent / ".lock"):
        folder.mkdir(mode=0o700)
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        os.close(descriptor)


def abandoned_folders(parent: Path) -> Iterator[Path]:
    """Yield each folder whose owning process has ended. It stays locked while the caller handles it."""
    if not parent.is_dir():
        return
    with file_lock(parent / ".lock"):
        folders = sorted(path for path in parent.iterdir() if path.is_dir())
    for folder in folders:
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except (FileNotFoundError, PermissionError):
            continue
        try:
            if try_lock(descriptor) and folder.exists():
                yield folder
        finally:
            os.close(descriptor)


def remove_folder(folder: Path) -> None:
    """Remove as much as this user can. Builds leave read-only folders, such as Go's module cache."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        _make_writable(folder)
        for parent, folders, _ in os.walk(folder):
            for name in folders:
                _make_writable(Path(parent, name))
        shutil.rmtree(folder, ignore_errors=True)


def _make_writable(folder: Path) -> None:
    if not folder.is_symlink():
        with suppress(OSError):
            folder.chmod(0o700)


@contextmanager
def scratch_folder(parent: Path, clear: Callable[[Path], None] = remove_folder) -> Iterator[Path]:
    """A claimed folder that is cleared when the block ends. Those that killed processes left are cleared first."""
    for abandoned in abandoned_folders(parent):
        clear(abandoned)
    with claimed_folder(parent) as folder:
        try:
            yield folder
        finally:
            clear(folder)
