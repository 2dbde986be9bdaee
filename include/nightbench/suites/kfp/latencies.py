"""Turns calls into measurements and tables. A failed call counts towards the error rate, and is never a latency."""

import csv
import io
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nightbench.model.measurement import TIME_TO_FAIL, Measurement, Metric, Parameters, Target
from nightbench.model.result import Note, Omission, Table
from nightbench.model.units import quantity
from nightbench.suites.contract import Artifact
from nightbench.suites.kfp.calls import Call, Operation

LATENCY = Metric(name="latency", unit="s", resolution=0.001)
ERROR_RATE = Metric(name="error rate", unit="ratio")
TAILS = {percent: Metric(name=f"p{percent} latency", unit="s", alerts=False) for percent in (90, 99)}

_CAUSES_SHOWN = 3


@dataclass(frozen=True)
class Latencies:
    """One operation's calls."""

    operation: Operation
    calls: Sequence[Call]

    @property
    def counted(self) -> list[Call]:
        return [call for call in self.calls if not call.warmup]

    @property
    def samples(self) -> tuple[float, ...]:
        return tuple(call.seconds for call in self.counted if call.seconds is not None)

    @property
    def error_rate(self) -> float:
        return (len(self.counted) - len(self.samples)) / len(self.counted)

    @property
    def time_to_fail(self) -> float | None:
        """For a list that was never answered, and mostly timed out: the median time until it did."""
        waits = [call.duration for call in self.counted if call.timed_out]
        is_too_slow = self.operation.is_list and not self.samples and 2 * len(waits) > len(self.counted)
        return statistics.median(waits) if is_too_slow else None

    def percentile(self, percent: int) -> float:
        return float(np.percentile(self.samples, percent))

    def events(
        self, parameters: Parameters, target: Target, *, brief: bool = False
    ) -> Iterator[Measurement | Note | Omission]:
        """A list that times out is a slowdown, and its time to fail raises the finding. Any other loss is a failure.

        A brief round raises no findings, so there it is a failure too, which a comparison reports.
        """

        def measurement(metric: Metric, *samples: float) -> Measurement:
            name = self.operation.value
            return Measurement(benchmark=name, metric=metric, samples=samples, parameters=parameters, target=target)

        if self.samples:
            warmups = tuple(call.seconds for call in self.calls if call.warmup and call.seconds is not None)
            yield measurement(LATENCY, *self.samples).but(warmups=warmups)
            yield from (measurement(metric, self.percentile(percent)) for percent, metric in TAILS.items())
        waited = self.time_to_fail
        if self.counted:  # beside a time to fail, a judged error rate would announce the same thing again
            yield measurement(ERROR_RATE.but(alerts=waited is None), self.error_rate)
        if self.operation.is_list and (self.samples or waited is not None):
            yield measurement(TIME_TO_FAIL, waited or 0)
        if waited is not None:
            reason = f"it times out, after {quantity(waited, 's')}. {self._failures()}"
            yield Omission(benchmark=self.operation.value, reason=reason, failed=brief)
        elif not self.samples:
            reason = self._failures() or "what it needs could not be made or removed"
            yield Omission(benchmark=self.operation.value, reason=reason, failed=True)
        elif failures := self._failures():
            yield Note(text=f"{self.operation}: {failures}")

    def _failures(self) -> str:
        causes = Counter(call.failure for call in self.calls if call.failure)
        if not causes:
            return ""
        told = "; ".join(f"{times} × {cause}" for cause, times in causes.most_common(_CAUSES_SHOWN))
        return f"{causes.total()} of {len(self.calls)} calls failed, the warm-up included: {told}"


def table(operations: Sequence[Latencies], target: Target) -> Table:
    rows = tuple(
        (
            each.operation.value,
            str(len(each.counted)),
            *(quantity(each.percentile(percent), "s") if each.samples else "–" for percent in (50, 90, 99)),
            quantity(each.error_rate, "ratio"),
        )
        for each in operations
    )
    return Table(
        title=f"Latency of {target.name}", columns=("operation", "calls", "p50", "p90", "p99", "errors"), rows=rows
    )


def call_log(calls: Sequence[Call]) -> Artifact:
    """Every call as CSV. Each failure starts with nightbench's own words, so a server can't put a formula in a cell."""
    text = io.StringIO()
    out = csv.writer(text)
    out.writerow(["call", "operation", "warmup", "seconds", "failure", "failed_after"])
    out.writerows(
        [call.number, call.operation, str(call.warmup).lower(), call.seconds, call.failure, call.failed_after]
        for call in calls
    )
    return Artifact("calls.csv", "Every call, in order", text.getvalue().encode())
