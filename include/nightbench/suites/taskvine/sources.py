"""Finds the logs that a setting points to: a file, a folder or a glob, here or on S3."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from nightbench.model.errors import InputError
from nightbench.store.access import S3Access
from nightbench.store.locations import open_objects
from nightbench.store.objects import Objects

_LOG_NAME = re.compile(r"performance|stats", re.IGNORECASE)
_MADE_FROM_A_LOG = re.compile(r"\.(svgz?|png|pdf|jpe?g|e?ps|tiff?|webp|json|html|md)$", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?[]")
_SAYS_NOTHING = ("", "performance", "stats", "vine-logs", "most-recent", "vine-run-info")


@dataclass(frozen=True)
class LogFile:
    address: str
    size: int
    modified: float
    bucket: Objects | None = None

    @contextmanager
    def local(self, scratch: Path) -> Iterator[Path]:
        if not self.bucket:
            yield Path(self.address)
            return
        copy = scratch / "log"
        try:
            self.bucket.download(self.address.removeprefix(f"{self.bucket.location}/"), copy)
            yield copy
        finally:
            copy.unlink(missing_ok=True)


def find_logs(source: str, access: S3Access) -> list[LogFile]:
    """The logs at a source, oldest first."""
    logs = list(_on_s3(source, access) if "://" in source else _on_disk(source))
    if not logs:
        raise InputError(
            f"No log is at {source}: correct `suites.taskvine.logs`. In a folder, only files with `performance` or "
            "`stats` in their names count; a glob finds others"
        )
    return sorted(logs, key=lambda log: (log.modified, log.address))


def source_name(source: str) -> str:
    """The last part of the address that tells this workflow from others."""
    parts = (part.removesuffix(".gz") for part in reversed(source.split("/")) if not _WILDCARD.search(part))
    name = next((part for part in parts if part not in _SAYS_NOTHING), "logs")
    return re.sub(r"\.(performance|stats|log)$", "", name) or name


def _counts(address: str, *, by_name: bool) -> bool:
    name = address.rpartition("/")[2]
    return not _MADE_FROM_A_LOG.search(name) and (not by_name or bool(_LOG_NAME.search(name)))


def _on_disk(source: str) -> Iterator[LogFile]:
    found: set[Path] = set()
    literal = os.path.lexists(source)
    for match in map(Path, [source] if literal else glob.glob(source, recursive=True)):  # noqa: PTH207
        if match.is_dir():
            found.update(path for path in match.rglob("*") if _counts(path.name, by_name=True))
        elif literal or _counts(match.name, by_name=False):
            found.add(match)
    # TaskVine links `most-recent` to one of the runs beside it.
    for path in {path.resolve() for path in found if path.is_file()}:
        yield LogFile(str(path), path.stat().st_size, path.stat().st_mtime)


def _on_s3(source: str, access: S3Access) -> Iterator[LogFile]:
    scheme, _, rest = source.partition("://")
    name, _, pattern = rest.partition("/")
    bucket = open_objects(f"{scheme}://{name}", access)
    below = f"{pattern.rstrip('/')}/*" if pattern else "*"
    for entry in bucket.entries(_WILDCARD.split(pattern)[0]):
        if (
            entry.key == pattern
            or (fnmatchcase(entry.key, pattern) and _counts(entry.key, by_name=False))
            or (fnmatchcase(entry.key, below) and _counts(entry.key, by_name=True))
        ):
            yield LogFile(bucket.address(entry.key), entry.size, entry.modified.timestamp(), bucket)
