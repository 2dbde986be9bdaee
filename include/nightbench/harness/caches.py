"""The home's folders of things that are built once and used often: environments, mirrors and checkouts."""

import fcntl
import os
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nightbench.harness.locks import file_lock, remove_folder, try_lock
from nightbench.model.errors import NightbenchError

ENVIRONMENTS = "environments"
SNAPSHOTS = "snapshots"
REPOSITORIES = "repositories"
BUILDS = "builds"
LAST_USED = "last-used"
"""A file in each finished folder, touched at every use."""


class WillNotBuild(NightbenchError):
    """The resolver, git or a build refused; the message is theirs."""


class Lease:
    """Keeps every process from dropping a cached folder, for as long as this object is referred to."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        while True:  # again if it was dropped while this waited for the lock
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                descriptor = os.open(folder, os.O_RDONLY)
                weakref.finalize(self, os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_SH)
                if os.path.samestat(os.fstat(descriptor), folder.stat()):
                    return


def is_finished(folder: Path, needs: str = LAST_USED) -> bool:
    return (folder / LAST_USED).exists() and (folder / needs).exists()


def leased_folder(folder: Path, make: Callable[[Path], None], is_usable: Callable[[Path], bool] = is_finished) -> Lease:
    """Fill the folder with `make`, unless what it holds is usable. If that fails, what it held is put back."""
    with file_lock(folder.parent / ".lock"):
        lease = Lease(folder)
        if not is_usable(folder):
            # It is moved, since files of another user, as a container leaves them, can't be deleted.
            old = folder.rename(folder.with_name(f"replaced-{uuid.uuid4().hex[:8]}"))
            if not is_finished(old):
                _remove(old)
            try:
                replacing = Lease(folder)
                make(folder)
            except BaseException:
                _remove(folder)
                if folder.exists():
                    folder.rename(folder.with_name(f"replaced-{uuid.uuid4().hex[:8]}"))
                if is_finished(old):
                    old.rename(folder)
                raise
            finally:
                _remove(old)
            lease = replacing
        (folder / LAST_USED).touch()
    return lease


def is_leased(folder: Path) -> bool:
    with _unless_leased(folder) as is_free:
        return not is_free


def remove_cached(folder: Path) -> bool:
    """Drop the folder unless it is leased, and return whether it is gone."""
    with suppress(FileNotFoundError), _unless_leased(folder) as is_free:
        if is_free:
            _remove(folder)
    return not folder.exists()


@contextmanager
def _unless_leased(folder: Path) -> Iterator[bool]:
    """Yield whether the folder is free. If so, nobody can lease it until the block ends."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield try_lock(descriptor)
    finally:
        os.close(descriptor)


def _remove(folder: Path) -> None:
    with suppress(OSError):
        (folder / LAST_USED).unlink()  # first, so that half a folder is never taken for whole
    remove_folder(folder)
