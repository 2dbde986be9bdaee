"""Lets long work that can resume, such as a backfill, stop for timed work."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nightbench.harness.deadline import raising
from nightbench.harness.locks import file_lock, is_held, waiting_room

log = logging.getLogger(__name__)

LOOK_EVERY = 5.0
IDLE_FOR = 30.0
"""Seconds that the host must be free before the work goes on. A night lets go of it between its suites."""


class GaveWay(BaseException):
    """Timed work is waiting. Like Ctrl-C, this passes through `except Exception` and runs every `finally`."""


@contextmanager
def until_wanted(host_lock: Path, is_wanted_elsewhere: Callable[[], bool] = bool) -> Iterator[None]:
    """Hold the host's lock, and raise GaveWay in the block once timed work waits for it."""
    ended, sending, main = threading.Event(), threading.Lock(), threading.get_ident()

    def is_wanted() -> bool:
        return is_held(waiting_room(host_lock)) or is_wanted_elsewhere()

    def watch() -> None:
        while not ended.wait(LOOK_EVERY):
            if is_wanted():
                with sending:
                    if not ended.is_set():
                        signal.pthread_kill(main, signal.SIGUSR1)
                return

    if is_wanted():
        raise GaveWay
    with (
        file_lock(host_lock, f"Waiting for other work on this host to end (it holds {host_lock})"),
        raising(signal.SIGUSR1, GaveWay()),
    ):
        if threading.current_thread() is threading.main_thread():  # no other can be interrupted
            threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            with sending:
                ended.set()


def wait_until_idle(host_lock: Path) -> None:
    log.info("Giving way to timed work. This goes on by itself when the host is free")
    busy = time.monotonic()
    while time.monotonic() - busy < IDLE_FOR:
        time.sleep(LOOK_EVERY / 5)
        if is_held(host_lock) or is_held(waiting_room(host_lock)):
            busy = time.monotonic()
