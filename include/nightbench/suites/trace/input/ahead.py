"""Fetches the needed parts of remote files while earlier ones are being worked on."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Self, cast

from nightbench.suites.trace.input.files import Files, TraceFile
from nightbench.suites.trace.input.layouts import Source
from nightbench.suites.trace.input.remote import Seekable

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BUFFER = 1 << 26
"""The most bytes that are held or on their way, for each reader."""
_BLOCK = 1 << 24
_REQUESTS_AT_ONCE = 8


class _Block(NamedTuple):
    file: TraceFile
    start: int
    end: int


class FetchAhead:
    """Opens the sources for one reader, who takes them in their order."""

    def __init__(self, files: Files, sources: Sequence[Source]) -> None:
        self._files, self._pool = files, ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        self._waiting = deque(
            _Block(source.file, start, min(start + _BLOCK, end))
            for source in sources
            if source.file.scheme != "file"
            for first, end in source.spans or [(0, source.file.size)]
            for start in range(first, end, _BLOCK)
        )
        self._held: dict[_Block, Future[bytes]] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._waiting.clear()
            self._held.clear()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def fill(self) -> None:
        """Fetch as much as the buffer holds. Any thread may call this, before the reader has begun too."""
        with self._lock:
            while self._waiting and sum(each.end - each.start for each in (*self._held, self._waiting[0])) <= BUFFER:
                block = self._waiting.popleft()
                self._held[block] = self._pool.submit(self._files.fetch, *block)

    def open(self, file: TraceFile) -> BinaryIO:
        if file.scheme == "file":
            return self._files.open(file)
        with self._lock:
            self._held = {each: content for each, content in self._held.items() if each.file.address >= file.address}
            while self._waiting and self._waiting[0].file.address < file.address:
                self._waiting.popleft()
        self.fill()
        return cast(BinaryIO, _Fetched(self, file))

    def read(self, file: TraceFile, start: int, end: int) -> memoryview:
        """Those bytes, or the first of them. A block is let go once it has been read to its end."""
        with self._lock:
            block = next((each for each in self._held if each.start <= start < each.end and each.file == file), None)
        if block is None:
            return memoryview(self._files.fetch(file, start, end))
        content = self._held[block].result()
        if end >= block.end:
            with self._lock:
                del self._held[block]
            self.fill()
        return memoryview(content)[start - block.start : end - block.start]


class _Fetched(Seekable):
    def __init__(self, ahead: FetchAhead, file: TraceFile) -> None:
        super().__init__(file.size)
        self._ahead, self._file = ahead, file

    def read_buffer(self, size: int) -> bytes | memoryview:
        """Arrow calls this in place of `read`, which saves it two copies."""
        end, parts = min(self._position + size, self._size), []
        while self._position < end:
            parts.append(self._ahead.read(self._file, self._position, end))
            self._position += len(parts[-1])
        return parts[0] if len(parts) == 1 else b"".join(parts)

    def readinto(self, buffer: "WriteableBuffer") -> int:
        room = memoryview(buffer).cast("B")
        content = self.read_buffer(len(room))
        room[: len(content)] = content
        return len(content)
