"""Shows how far the trace job is: on a display if its caller gives one, and otherwise as a line a minute."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Protocol, Self

from nightbench.model.units import count, quantity

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 60


class ProgressDisplay(Protocol):
    def show(self, share: float, text: str) -> None: ...

    def close(self) -> None: ...


_displays: ContextVar[Callable[[], ProgressDisplay] | None] = ContextVar("displays", default=None)


@contextmanager
def shown_on(make: Callable[[], ProgressDisplay] | None) -> Iterator[None]:
    """Within this, each step of the job shows its progress on a display from `make`, and not in the log."""
    before = _displays.set(make)
    try:
        yield
    finally:
        _displays.reset(before)


def has_display() -> bool:
    return _displays.get() is not None


@contextmanager
def open_display() -> Iterator[ProgressDisplay | None]:
    make = _displays.get()
    with closing(make()) if make else nullcontext() as display:
        yield display


class Progress:
    """One step of the job. It has a display only while it is open as a context."""

    def __init__(self, verb: str, noun: str, total: int, done: int) -> None:
        self._verb, self._noun, self._total, self._done = verb, noun, total, done
        self._before = done
        self._started = self._reported = time.monotonic()
        self._display: ProgressDisplay | None = None
        self._opened = ExitStack()
        self._lock = threading.Lock()
        if done:
            log.info("Resuming: an earlier try %s %s of %s", verb.lower(), f"{done:,}", count(total, noun))

    def __enter__(self) -> Self:
        if has_display() and self._done < self._total:
            self._display = self._opened.enter_context(open_display())
            self.advance(0)
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def advance(self, steps: int = 1) -> None:
        with self._lock:
            self._done += steps
            if self._display:
                self._display.show(self._done / self._total, self._text())
            elif time.monotonic() - self._reported >= SECONDS_BETWEEN_LINES:
                self._reported = time.monotonic()
                log.info("%s", self._text())

    def _text(self) -> str:
        text = f"{self._verb} {self._done:,} of {count(self._total, self._noun)}"
        if not self._before < self._done < self._total:
            return text
        left = (time.monotonic() - self._started) / (self._done - self._before) * (self._total - self._done)
        return f"{text}; about {quantity(max(1, round(left)), 's')} left"
