"""Lists S3 and Google Cloud Storage buckets, and reads byte ranges of their objects."""

import io
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.client import HTTPException
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

from nightbench.model.errors import InputError, NightbenchError, StoreError
from nightbench.store.access import S3Access

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

T = TypeVar("T")

PAUSES = (0.2, 1.0, 4.0)
"""Seconds before each retry. Connections do drop during hours of reading."""
_LONGEST_READ_AHEAD = 1 << 24


class Listed(NamedTuple):
    key: str
    size: int
    version: str


class Remote(ABC):
    address: str

    @abstractmethod
    def list(self, prefix: str) -> Iterator[Listed]: ...

    @abstractmethod
    def read(self, key: str, first: int, last: int) -> bytes: ...


def _retried(address: str, action: Callable[[], T], transient: tuple[type[Exception], ...]) -> T:
    for pause in PAUSES:
        with suppress(*transient):
            return action()
        time.sleep(pause)
    try:
        return action()
    except transient as error:
        raise NightbenchError(f"Could not read {address}: {error}. Check the network, and try again") from error


class S3Bucket(Remote):
    def __init__(self, name: str, access: S3Access) -> None:
        from nightbench.store.s3 import Bucket

        self.address = f"s3://{name}"
        self._bucket = Bucket(self.address, access)

    def list(self, prefix: str) -> Iterator[Listed]:
        try:
            entries = self._bucket.entries(prefix)
        except StoreError as error:
            raise InputError(str(error)) from error
        return (Listed(entry.key, entry.size, entry.modified.isoformat()) for entry in entries)

    def read(self, key: str, first: int, last: int) -> bytes:
        from botocore.exceptions import BotoCoreError, ClientError

        def get() -> bytes:
            reply = self._bucket.client.get_object(Bucket=self._bucket.bucket, Key=key, Range=f"bytes={first}-{last}")
            return reply["Body"].read()

        try:
            return _retried(f"{self.address}/{key}", get, (BotoCoreError,))
        except ClientError as error:
            raise InputError(f"Could not read {self.address}/{key}: {error}") from error


class GoogleBucket(Remote):
    """A public bucket, read through Cloud Storage's JSON API. No credentials are sent or looked for."""

    def __init__(self, name: str, endpoint: str) -> None:
        self.address = f"gs://{name}"
        self._objects = f"{endpoint.rstrip('/')}/storage/v1/b/{quote(name, safe='')}/o"

    def list(self, prefix: str) -> Iterator[Listed]:
        query = {"prefix": prefix, "fields": "items(name,size,generation),nextPageToken"}
        while True:
            try:
                page = json.loads(self._get(self.address, Request(f"{self._objects}?{urlencode(query)}")))
            except ValueError as error:
                raise InputError(f"The listing of {self.address} is not JSON: check `gs_endpoint`") from error
            yield from (Listed(item["name"], int(item["size"]), item["generation"]) for item in page.get("items", ()))
            if "nextPageToken" not in page:
                return
            query["pageToken"] = page["nextPageToken"]

    def read(self, key: str, first: int, last: int) -> bytes:
        # Unless gzip is accepted, Google unpacks an object that is marked as gzipped, and ignores the range.
        headers = {"Range": f"bytes={first}-{last}", "Accept-Encoding": "gzip"}
        request = Request(f"{self._objects}/{quote(key, safe='')}?alt=media", headers=headers)
        return self._get(f"{self.address}/{key}", request)

    @staticmethod
    def _get(address: str, request: Request) -> bytes:
        def get() -> bytes:
            try:
                with urlopen(request, timeout=60) as reply:
                    return bytes(reply.read())
            except HTTPError as error:
                if error.code in (401, 403, 404):
                    cause = "does not exist" if error.code == 404 else "is not public, and gs:// is read with no login"
                    raise InputError(f"{address} {cause}: check the name") from error
                raise

        return _retried(address, get, (OSError, HTTPException))


def exactly(bucket: Remote, key: str, start: int, end: int) -> bytes:
    content = bucket.read(key, start, end - 1)
    if len(content) != end - start:
        raise NightbenchError(f"{bucket.address}/{key} changed while it was read: try again")
    return content


class Seekable(io.RawIOBase):
    def __init__(self, size: int) -> None:
        self._size, self._position = size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position


class Ranges(Seekable):
    """An object as a seekable file. The read-ahead doubles while reads are sequential."""

    def __init__(self, bucket: Remote, key: str, size: int) -> None:
        super().__init__(size)
        self._bucket, self._key = bucket, key
        self._start, self._held = 0, b""

    def readinto(self, buffer: "WriteableBuffer") -> int:
        room = memoryview(buffer).cast("B")
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._start < len(self._held):
            in_order = self._position == self._start + len(self._held)
            length = max(len(room), min(2 * len(self._held), _LONGEST_READ_AHEAD) if in_order else 0)
            end = min(self._position + length, self._size)
            self._start, self._held = self._position, exactly(self._bucket, self._key, self._position, end)
        offset = self._position - self._start
        part = memoryview(self._held)[offset : offset + len(room)]
        room[: len(part)] = part
        self._position += len(part)
        return len(part)
