"""Makes the timed calls, keeps each one's outcome, and knows when to stop trying."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from nightbench.harness.deadline import Deadline
from nightbench.model.errors import NightbenchError
from nightbench.suites.kfp.calls import Call, Operation
from nightbench.suites.kfp.faults import CallFailed
from nightbench.suites.kfp.server import Server
from nightbench.suites.kfp.transport import Check, Request

FAILURES_TO_GIVE_UP = 5
"""After this many failures in a row an operation is given up, so that a night can't hammer a sick server."""
RECOVERY_PAUSES = (0.5, 2.0)


@dataclass
class Recorder:
    server: Server
    deadline: Deadline
    spacing: float
    warming_up: bool = True
    calls: list[Call] = field(default_factory=list)
    _failures_in_a_row: Counter[Operation] = field(default_factory=Counter)

    def gave_up(self, operation: Operation) -> bool:
        return self._failures_in_a_row[operation] >= FAILURES_TO_GIVE_UP

    def wait(self, seconds: float) -> None:
        if seconds:
            time.sleep(min(seconds, self.deadline.remaining))
        self.deadline.check()

    def of(self, operation: Operation) -> list[Call]:
        return [call for call in self.calls if call.operation == operation]

    def call(self, operation: Operation, request: Request, correct: Check) -> dict[str, Any] | None:
        """Time one call. Return the reply, or None if it failed. Raise if the server is down or the login is bad."""
        if self.gave_up(operation):
            return None
        self.wait(self.spacing)
        number = len(self.calls) + 1
        try:
            reply = self.server.transport.send(request, correct)
        except CallFailed as failure:
            self.calls.append(Call.failed(number, operation, self.warming_up, failure))
            self._failures_in_a_row[operation] += 1
            self.raise_if_fatal(failure, operation)
            return None
        self.calls.append(Call(number, operation, self.warming_up, reply.seconds))
        self._failures_in_a_row[operation] = 0
        return reply.fields

    def raise_if_fatal(self, failure: CallFailed, during: str) -> None:
        """Raise if the failure ends the run. A 403 does not: the role may be allowed the other operations."""
        if cause := failure if failure.lasting and failure.status != 403 else self._outage():
            endpoint = self.server.transport.access.endpoint
            raise NightbenchError(f"KFP at {endpoint} stopped working during {during}: {cause}") from None

    def _outage(self) -> CallFailed | None:
        """The error if the health check keeps failing, else None. It also reconnects, so the next sample need not."""
        outage = None
        for pause in (0, *RECOVERY_PAUSES):
            self.wait(pause)
            try:
                self.server.check()
            except CallFailed as failure:
                outage = failure
            else:
                return None
        return outage
