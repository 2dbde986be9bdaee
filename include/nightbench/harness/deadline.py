"""Time limits, and the signals that end a measurement early."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

from nightbench.model.errors import TimedOut
from nightbench.model.units import quantity


class Terminated(KeyboardInterrupt):
    """SIGTERM arrived. Like Ctrl-C, it passes through `except Exception` and runs every `finally`."""


@dataclass(frozen=True)
class Deadline:
    seconds: float
    start: float = field(default_factory=time.monotonic)
    within: "Deadline | None" = None
    """Another one, which may end first."""
    _pauses: list[float] = field(default_factory=lambda: [0.0], compare=False)
    """How long it has stood still and, while it does, since when."""

    @property
    def spent(self) -> float:
        stood_still, now, *_ = *self._pauses, time.monotonic()
        return now - self.start - stood_still

    @property
    def remaining(self) -> float:
        own = max(0.0, self.seconds - self.spent)
        return min(own, self.within.remaining) if self.within else own

    @property
    def overdue(self) -> float:
        """The seconds that have counted since it ended."""
        return max(0.0, self.spent - self.seconds, self.within.overdue if self.within else 0)

    def error(self) -> TimedOut:
        if self.within and not self.within.remaining:
            return self.within.error()
        return TimedOut(f"Timed out after {quantity(self.seconds, 's')}")

    def check(self) -> None:
        if not self.remaining:
            raise self.error()

    def pause(self) -> None:
        self._pauses[1:] = self._pauses[1:] or [time.monotonic()]

    def resume(self) -> None:
        self._pauses[:] = [time.monotonic() - self.start - self.spent]

    @contextmanager
    def paused(self, wholly: bool = False) -> Iterator[None]:
        """The time in the block does not count. With `wholly`, neither for the deadlines that this lies within."""
        self.pause()
        try:
            with self.within.paused(wholly) if wholly and self.within else nullcontext():
                yield
        finally:
            self.resume()


@contextmanager
def raising(number: signal.Signals, error: BaseException) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def handle(*_: object) -> None:
        raise error

    before = signal.signal(number, handle)
    try:
        yield
    finally:
        signal.signal(number, before)


def graceful_termination() -> AbstractContextManager[None]:
    return raising(signal.SIGTERM, Terminated())


@contextmanager
def enforced(deadline: Deadline, grace: float = 30) -> Iterator[None]:
    """Interrupt code in this process that overstays its deadline and the grace for cleaning up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    is_over, thread = threading.Event(), threading.get_ident()

    def watch() -> None:
        while not is_over.wait(min(max(deadline.remaining, 0.05 + grace / 30), threading.TIMEOUT_MAX)):
            if deadline.overdue > grace:  # a pause stops the grace too
                signal.pthread_kill(thread, signal.SIGUSR2)  # Airflow's own timeout and pytest's use SIGALRM
                return

    with raising(signal.SIGUSR2, deadline.error()):
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
