"""Keeps the home's caches under their size, by dropping what has gone unused for longest."""

import logging
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nightbench.harness.caches import BUILDS, ENVIRONMENTS, REPOSITORIES, SNAPSHOTS, is_leased, remove_cached
from nightbench.model.units import quantity

log = logging.getLogger(__name__)

_LEAST_FREE = 1e9
"""Room is also made for twice the largest cached folder, since the next build is likely to be like it."""
_SNAPSHOTS_STAY_FOR = 86400
"""Seconds. A snapshot can't be made again, and a comparison that is under way may need it."""
_SIZE = ".size"
"""A file in each folder, so that one that has not been used since is not walked again."""


@dataclass(frozen=True)
class CachedFolder:
    path: Path
    last_used: float
    size: int
    is_leased: bool


def cached_folders(home: Path) -> list[CachedFolder]:
    """Those that have gone unused for longest come first."""
    found = []
    for kind in (ENVIRONMENTS, SNAPSHOTS, BUILDS, REPOSITORIES):
        for folder in home.glob(f"{kind}/*/"):
            with suppress(OSError):  # another process is dropping it
                used = max(each.lstat().st_mtime for each in [*folder.glob("[!.]*")] or [folder])
                leased = is_leased(folder)
                found.append(CachedFolder(folder, used, _size(folder, used, may_grow=leased), leased))
    return sorted(found, key=lambda each: each.last_used)


def _size(folder: Path, last_used: float, may_grow: bool) -> int:
    """The disk that it takes. A file with several links counts for its share."""
    noted = folder / _SIZE
    with suppress(OSError, ValueError):
        if noted.stat().st_mtime > last_used:
            return int(noted.read_text())
    total = 0
    for parent, _, files in os.walk(folder):
        for facts in (Path(parent, name).lstat() for name in files):
            total += facts.st_blocks * 512 // facts.st_nlink
    if not may_grow and total:
        with suppress(OSError):
            noted.write_text(str(total))
    return total


@dataclass(frozen=True)
class CacheLimit:
    home: Path
    size: float
    is_needed: Callable[[Path], bool]

    def surplus(self, folders: list[CachedFolder]) -> list[CachedFolder]:
        """Those that must go for the rest to fit the limit, and to leave the disk room for a build."""
        sizes = [each.size for each in folders]
        room = max(_LEAST_FREE, 2 * max(sizes, default=0))
        excess = max(sum(sizes) - self.size, room - shutil.disk_usage(self.home).free) if folders else 0
        chosen = []
        for each in folders:
            if excess > 0 and self._may_go(each):
                chosen.append(each)
                excess -= each.size
        return chosen

    def make_room(self, everything: bool = False) -> bool:
        """Drop the surplus, or everything that nothing needs. Return whether anything was dropped."""
        folders = cached_folders(self.home)
        chosen = filter(self._may_go, folders) if everything else self.surplus(folders)
        if dropped := [each for each in chosen if remove_cached(each.path)]:
            log.info("Dropped %s of caches that nothing needs", quantity(sum(each.size for each in dropped), "B"))
        return bool(dropped)

    def _may_go(self, folder: CachedFolder) -> bool:
        is_new_snapshot = folder.path.parent.name == SNAPSHOTS and folder.last_used > time.time() - _SNAPSHOTS_STAY_FOR
        return not (folder.is_leased or is_new_snapshot or self.is_needed(folder.path))
