"""Reads that come from the disk, without root. Eviction fails silently in several ways, so each one is verified."""

from __future__ import annotations

import ctypes
import mmap
import os
from pathlib import Path


def cached_pages(path: Path) -> int:
    size = path.stat().st_size
    if not size:
        return 0
    pages = ctypes.create_string_buffer(-(-size // mmap.PAGESIZE))
    with path.open("rb") as file, mmap.mmap(file.fileno(), size, access=mmap.ACCESS_COPY) as mapping:
        address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(mapping)))
        if ctypes.CDLL(None, use_errno=True).mincore(address, ctypes.c_size_t(size), pages):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return sum(page & 1 for page in pages.raw)


def _bytes_from_storage() -> int | None:
    try:
        counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    except OSError:
        return None
    return int(counters["read_bytes"])


class ColdReads:
    """Call `evict` before each read of the file and `confirm` after it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.doubt: str | None = None
        """Why some read was not cold."""
        self._read_before: int | None = None

    def evict(self) -> None:
        if not hasattr(os, "posix_fadvise"):
            self.doubt = "this system can't drop a file from its cache"
            return
        try:
            evicted = any(self._dropped() for _ in range(3))  # pages under readahead survive the first try
        except OSError as error:
            self.doubt = f"the file could not be dropped from the cache: {error.strerror}"
            return
        if not evicted:
            self.doubt = "the file stays in memory when it is dropped from the cache, as on tmpfs"
        self._read_before = _bytes_from_storage()

    def confirm(self) -> None:
        if not self.doubt and self._read_before is not None and self._read_before == _bytes_from_storage():
            self.doubt = "nothing was read from storage, so the file system has a cache of its own"

    def _dropped(self) -> bool:
        with self.path.open("rb") as file:
            os.fsync(file.fileno())  # dirty pages are never dropped
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return not cached_pages(self.path)
