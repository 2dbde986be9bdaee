"""Lists and opens files in folders, on S3 and in Google's public buckets."""

import glob
import io
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO, Protocol

from nightbench.model.errors import InputError
from nightbench.model.os_errors import explained
from nightbench.store.access import S3Access
from nightbench.suites.trace.input.remote import GoogleBucket, Ranges, Remote, S3Bucket, exactly

_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class TraceFile:
    address: str
    size: int
    version: str
    """Changes when the content does."""
    below: str = ""
    """Its path from the folder in which it was found. Empty for a file that was given by name."""

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]

    @property
    def scheme(self) -> str:
        return "file" if self.address.startswith("/") else self.address.partition("://")[0]


class Opener(Protocol):
    def open(self, file: TraceFile) -> BinaryIO: ...


class Files:
    def __init__(self, s3: S3Access, gs_endpoint: str) -> None:
        self.s3 = s3
        self.gs_endpoint = gs_endpoint
        self._buckets: dict[tuple[str, str], Remote] = {}

    def find(self, location: str) -> list[TraceFile]:
        """Every file that a path, a glob, a folder or a prefix stands for."""
        try:
            found = list(self._find_remote(location) if "://" in location else _find_local(location))
        except OSError as error:
            raise InputError(f"{error.filename or location} can't be read: {error.strerror}") from error
        if not found:
            raise InputError(f"There is no file at {location}: check the path")
        return found

    def open(self, file: TraceFile) -> BinaryIO:
        if file.scheme != "file":
            bucket, key = self._bucket(file.address)
            return io.BufferedReader(Ranges(bucket, key, file.size), buffer_size=1 << 16)
        with explained(f"{file.address} can't be read"):
            return Path(file.address).open("rb")

    def fetch(self, file: TraceFile, start: int, end: int) -> bytes:
        """A part of a remote file, in one request."""
        return exactly(*self._bucket(file.address), start, end)

    def copy(self, file: TraceFile, destination: Path) -> None:
        draft = destination.with_name(f"{destination.name}.draft")
        with self.open(file) as source, draft.open("wb") as sink:
            shutil.copyfileobj(source, sink, 1 << 24)
        draft.replace(destination)

    def _bucket(self, address: str) -> tuple[Remote, str]:
        scheme, _, rest = address.partition("://")
        name, _, key = rest.partition("/")
        if scheme not in ("s3", "s3a", "gs") or not name:
            raise InputError(f"{address} can't be read: give a path, or an address that starts with s3:// or gs://")
        if (scheme, name) not in self._buckets:
            bucket = GoogleBucket(name, self.gs_endpoint) if scheme == "gs" else S3Bucket(name, self.s3)
            self._buckets[scheme, name] = bucket
        return self._buckets[scheme, name], key

    def _find_remote(self, location: str) -> Iterator[TraceFile]:
        bucket, key = self._bucket(location)
        prefix = _WILDCARD.split(key)[0]
        folder = prefix[: prefix.rfind("/") + 1]
        inside = f"{key.rstrip('/')}/".lstrip("/")
        listed = [each for each in bucket.list(prefix) if not each.key.endswith("/")]
        if prefix != key:
            chosen = [each for each in listed if fnmatchcase(each.key, key) or fnmatchcase(each.key, f"{inside}*")]
        elif exact := [each for each in listed if each.key == key]:
            chosen, folder = exact, key
        elif chosen := [each for each in listed if each.key.startswith(inside)]:
            folder = inside
        else:  # a prefix of file names, such as instance_events-; .../a must not match the folder .../ab/
            chosen = [each for each in listed if "/" not in each.key[len(key) :]]
        for each in chosen:
            yield TraceFile(f"{bucket.address}/{each.key}", each.size, each.version, each.key[len(folder) :])


def _find_local(location: str) -> Iterator[TraceFile]:
    named = Path(location).expanduser().absolute()
    if named.exists() and not named.is_dir():
        yield _local(named, "")
        return
    for path in [named] if named.exists() else sorted(map(Path, glob.glob(str(named), recursive=True))):  # noqa: PTH207
        if not path.is_dir():
            yield _local(path, f"{path.parent.name}/{path.name}" if path.name.startswith("part-") else path.name)
            continue
        top = path if path == named else path.parent
        for folder, _, names in os.walk(path, onerror=_refuse, followlinks=True):
            for inner in (Path(folder, name) for name in names):
                yield _local(inner, inner.relative_to(top).as_posix())


def _refuse(error: OSError) -> None:
    raise error


def _local(path: Path, below: str) -> TraceFile:
    facts = path.stat()
    if not below and not path.is_file():
        raise InputError(f"{path} is a pipe or a device, and the job reads its input more than once: save it first")
    return TraceFile(os.path.normpath(path), facts.st_size, str(facts.st_mtime_ns), below)
