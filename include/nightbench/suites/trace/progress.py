"""Shows how far the trace job is: as a bar on a terminal, and otherwise as a line a minute."""

import logging
import sys
import threading
import time
from typing import TYPE_CHECKING, Self

from nightbench.model.units import count, quantity

if TYPE_CHECKING:
    import rich.progress

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 60


def has_terminal() -> bool:
    return sys.stderr.isatty() and log.isEnabledFor(logging.INFO)


class Bar:
    """It appears when it is first shown, and stays on the screen once it is closed."""

    def __init__(self) -> None:
        self._drawn: rich.progress.Progress | None = None

    def show(self, share: float, text: str) -> None:
        if not self._drawn:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            columns = BarColumn(), TextColumn("{task.description}", markup=False)
            self._drawn = Progress(*columns, console=Console(stderr=True), refresh_per_second=2)
            self._drawn.add_task(text, total=1)
            self._drawn.start()
        self._drawn.update(self._drawn.task_ids[0], completed=share, description=text)

    def close(self) -> None:
        if self._drawn:
            self._drawn.stop()


class Progress:
    """One step of the job. It has a bar only while it is open as a context."""

    def __init__(self, verb: str, noun: str, total: int, done: int) -> None:
        self._verb, self._noun, self._total, self._done = verb, noun, total, done
        self._before = done
        self._started = self._reported = time.monotonic()
        self._bar: Bar | None = None
        self._lock = threading.Lock()
        if done:
            log.info("Resuming: an earlier try %s %s of %s", verb.lower(), f"{done:,}", count(total, noun))

    def __enter__(self) -> Self:
        if has_terminal() and self._done < self._total:
            self._bar = Bar()
            self.advance(0)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.close()

    def advance(self, steps: int = 1) -> None:
        with self._lock:
            self._done += steps
            if self._bar:
                self._bar.show(self._done / self._total, self._text())
            elif time.monotonic() - self._reported >= SECONDS_BETWEEN_LINES:
                self._reported = time.monotonic()
                log.info("%s", self._text())

    def _text(self) -> str:
        text = f"{self._verb} {self._done:,} of {count(self._total, self._noun)}"
        if not self._before < self._done < self._total:
            return text
        left = (time.monotonic() - self._started) / (self._done - self._before) * (self._total - self._done)
        return f"{text}; about {quantity(max(1, round(left)), 's')} left"
