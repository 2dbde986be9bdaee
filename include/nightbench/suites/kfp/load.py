"""Several clients that make the same call at once, each as soon as its last one has ended."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from nightbench.suites.kfp.faults import CallFailed
from nightbench.suites.kfp.server import Server
from nightbench.suites.kfp.transport import Check, Request

TOLERATED_ERROR_RATE = 0.05
"""As a share of the calls so far."""
FAILURES_THAT_STOP = 3
PAUSE_AFTER_A_FAILURE = 0.5


@dataclass
class LoadLevel:
    """One number of clients, and what their calls gave."""

    clients: int
    latencies: list[float] = field(default_factory=list)
    failures: list[CallFailed] = field(default_factory=list)
    seconds: float = 0.0
    """From the start of the first call to the end of the last."""

    @property
    def calls(self) -> int:
        return len(self.latencies) + len(self.failures)

    @property
    def error_rate(self) -> float:
        return len(self.failures) / self.calls

    @property
    def throughput(self) -> float:
        """Answered calls a second."""
        return len(self.latencies) / self.seconds

    @property
    def must_stop(self) -> bool:
        """Whether the server has asked for fewer calls, refuses the login, or has started to fail."""
        if any(each.lasting or each.status == 429 for each in self.failures):
            return True
        return len(self.failures) >= FAILURES_THAT_STOP and self.error_rate > TOLERATED_ERROR_RATE


@dataclass
class LoadGenerator:
    """Sends the calls of one level until there have been `most_calls`, `most_seconds` have passed, or it must stop."""

    server: Server
    request: Request
    correct: Check
    level: LoadLevel
    most_calls: int
    most_seconds: float
    spacing: float = 0.0
    """Between the calls of one client."""
    backed_off: bool = False
    _sent: int = 0
    _start: float = 0.0
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _over: threading.Event = field(default_factory=threading.Event)

    def run(self) -> None:
        ready = threading.Barrier(self.level.clients, self._begin)
        pool = ThreadPoolExecutor(self.level.clients, "kfp-client")
        try:
            for client in [pool.submit(self._client, ready) for _ in range(self.level.clients)]:
                client.result()
        finally:  # after an interrupt no call starts, and those under way are not waited for
            self._over.set()
            ready.abort()
            pool.shutdown(wait=False)
        # A few slow failures can use up the time before there are enough of them to stop.
        self.backed_off |= len(self.level.failures) >= len(self.level.latencies)

    def _begin(self) -> None:
        self._start = time.perf_counter()

    def _client(self, ready: threading.Barrier) -> None:
        with closing(self.server.transport.another()) as transport:
            try:
                with suppress(CallFailed):  # the connection opens before the clock starts
                    replace(self.server, transport=transport).check()
            finally:
                ready.wait()
            while self._may_send():
                try:
                    self._record(transport.send(self.request, self.correct).seconds)
                    self._over.wait(self.spacing)
                except CallFailed as failure:
                    self._record(failure)
                    self._over.wait(max(self.spacing, PAUSE_AFTER_A_FAILURE))

    def _may_send(self) -> bool:
        with self._lock:
            is_late = self._sent and time.perf_counter() - self._start >= self.most_seconds
            if is_late or self._sent >= self.most_calls:
                self._over.set()
            self._sent += 1
            return not self._over.is_set()

    def _record(self, outcome: float | CallFailed) -> None:
        with self._lock:
            self.level.seconds = time.perf_counter() - self._start
            if not isinstance(outcome, CallFailed):
                self.level.latencies.append(outcome)
                return
            self.level.failures.append(outcome)
            if self.level.must_stop:
                self.backed_off = True
                self._over.set()
