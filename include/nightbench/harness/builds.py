"""Cached builds, each with a record of when and with what it was made.

Two builds of one source can differ in speed if they were made at different times, as after a compiler's upgrade.
"""

import hashlib
import math
import os
import re
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from pydantic import AwareDatetime, Field

from nightbench.harness.caches import LAST_USED, Lease, WillNotBuild, is_finished, leased_folder
from nightbench.harness.processes import Workspace
from nightbench.model.document import Value

LONG_AGO = datetime.fromtimestamp(0, UTC)
_RECORD = "build.json"
_FULL_DISK = re.compile(r"no space left on device|disk quota exceeded", re.IGNORECASE)
_NO_ROOM = 10_000_000


class DiskFull(WillNotBuild):
    """It says nothing about the subject, which may build once there is room."""


class BuildRecord(Value):
    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:12])
    """It stays the same if building afresh gives the same files."""
    time: AwareDatetime | None = LONG_AGO
    """When its oldest part was built. None if nothing in it was built here, as in an environment of wheels."""
    toolchain: dict[str, str] = {}

    def is_older_than(self, time: datetime | None) -> bool:
        return bool(time and self.time and self.time < time)


@dataclass(frozen=True)
class Build:
    lease: Lease
    record: BuildRecord

    @property
    def folder(self) -> Path:
        return self.lease.folder


def cached_build(
    folder: Path,
    make: Callable[[Path], BuildRecord],
    workspace: Workspace,
    *,
    not_before: datetime | None,
    products: Callable[[Path], Collection[Path]],
    needs: str = LAST_USED,
) -> Build:
    """Build in the folder, unless that was done since `not_before`. `products` lists the files that a build makes."""
    earlier: dict[str, str] = {}

    def is_usable(folder: Path) -> bool:
        if not is_finished(folder, needs):
            return False
        if (record := _record(folder)).is_older_than(not_before):
            earlier[_digest(folder, products(folder))] = record.id
            return False
        return True

    def make_and_record(folder: Path) -> None:
        record = make(folder)
        if earlier:
            record = record.but(id=earlier.get(_digest(folder, products(folder)), record.id))
        (folder / _RECORD).write_text(record.model_dump_json())

    lease = _with_room(partial(leased_folder, folder, is_usable=is_usable), make_and_record, workspace)
    return Build(lease, _record(folder))


def _with_room(
    lease: Callable[[Callable[[Path], None]], Lease], make: Callable[[Path], None], workspace: Workspace
) -> Lease:
    """Make room before and after a build. One that fills the disk gets a second try, with all the room there can be."""
    limit = workspace.cache_limit

    def make_in_room(folder: Path) -> None:
        if limit:
            limit.make_room()
        try:
            make(folder)
        except (WillNotBuild, OSError) as error:
            said = _FULL_DISK.search(str(error))
            if not said and shutil.disk_usage(folder).free >= _NO_ROOM:
                raise
            raise DiskFull(
                f"The disk ran full during a build{f' ({said[0]})' if said else ''}: make room in {workspace.home} "
                "and in the temporary folder, or move NIGHTBENCH_HOME"
            ) from None
        if limit:
            limit.make_room()

    try:
        return lease(make_in_room)
    except DiskFull:
        if limit and limit.make_room(everything=True):
            return lease(make_in_room)
        raise


def _record(folder: Path) -> BuildRecord:
    try:
        return BuildRecord.model_validate_json((folder / _RECORD).read_bytes())
    except (OSError, ValueError):  # earlier releases kept none
        return BuildRecord(id=folder.name)


def finished_at(folder: Path) -> float:
    """The time at which the build in the folder ended. Earlier releases kept none."""
    return (folder / _RECORD).stat().st_mtime if (folder / _RECORD).exists() else math.inf


def files_below(folder: Path) -> Iterator[Path]:
    """Without git's own files and Python's bytecode, which hold the time at which they were written."""
    for parent, folders, files in os.walk(folder):
        folders[:] = (each for each in folders if each not in (".git", "__pycache__"))
        yield from (Path(parent, name) for name in files)


def _digest(folder: Path, files: Collection[Path]) -> str:
    whole = hashlib.sha256()
    for path in sorted(files):
        whole.update(bytes(path.relative_to(folder)))
        if path.is_symlink():
            whole.update(bytes(path.readlink()))
        elif path.is_file():
            with suppress(OSError), path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()
