"""Time limits, and the signals that end a measurement early."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from nightbench.model.errors import TimedOut
from nightbench.model.units import quantity


class Terminated(KeyboardInterrupt):
    """SIGTERM arrived. Like Ctrl-C, it passes through `except Exception` and runs every `finally`."""


@dataclass(frozen=True)
class Deadline:
    seconds: float
    start: float = field(default_factory=time.monotonic)

    @property
    def remaining(self) -> float:
        return max(0.0, self.start + self.seconds - time.monotonic())

    def error(self) -> TimedOut:
        return TimedOut(f"Timed out after {quantity(self.seconds, 's')}")

    def check(self) -> None:
        if not self.remaining:
            raise self.error()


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
    # Airflow's own timeout and pytest's use SIGALRM.
    alarm = threading.Timer(deadline.remaining + grace, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR2))
    alarm.daemon = True
    with raising(signal.SIGUSR2, deadline.error()):
        alarm.start()
        try:
            yield
        finally:
            alarm.cancel()
