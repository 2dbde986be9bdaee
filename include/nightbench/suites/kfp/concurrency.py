"""Latency and throughput at each number of clients, from the fewest up, until the server starts to fail."""

import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from nightbench.model.errors import NightbenchError
from nightbench.model.measurement import Measurement, Metric, Parameters, Target
from nightbench.model.result import Note, Omission, Table
from nightbench.model.units import count, number, quantity
from nightbench.suites.contract import Event, Job, Turn
from nightbench.suites.kfp.calls import Operation
from nightbench.suites.kfp.latencies import ERROR_RATE, LATENCY, TAILS
from nightbench.suites.kfp.load import LoadGenerator, LoadLevel
from nightbench.suites.kfp.reads import ReadWorkload
from nightbench.suites.kfp.settings import KfpSettings
from nightbench.suites.kfp.workload import BRIEF_READS

THROUGHPUT = Metric(name="throughput", unit="calls/s", better="higher")
CLIENTS_SERVED = Metric(name="clients served", unit="", better="higher")

MOST_CALLS = 2000
SECONDS_FOR_A_LEVEL, BRIEF_SECONDS_FOR_A_LEVEL = 15.0, 5.0
CHOICES = (Operation.LIST_RUNS, Operation.LIST_PIPELINES)
"""The clients make the first of these calls that the login may."""


def benchmark(operation: Operation, clients: int | None = None) -> str:
    """The name of one level, or of them all together."""
    return f"concurrent/{operation}" + (f"/clients-{clients}" if clients else "")


@dataclass
class LoadTest:
    reader: ReadWorkload
    settings: KfpSettings
    job: Job
    target: Target
    served: list[LoadLevel] = field(default_factory=list)
    """The levels at which the suite did not back off."""
    too_many: LoadLevel | None = None

    def levels(self, operation: Operation) -> list[int]:
        wants = self.job.selection.wants
        is_whole = wants(benchmark(operation))
        return [each for each in self.settings.concurrency if is_whole or wants(benchmark(operation, each))]

    def events(self) -> Iterator[Event]:
        if not any(map(self.levels, CHOICES)):
            return
        operation = next((each for each in CHOICES if not self._is_barred(each)), CHOICES[-1])
        if not (levels := self.levels(operation)):
            return
        calls = self.reader.recorder.of(operation)
        if not any(call.seconds is not None for call in calls):
            reason = f"{operation} fails for one client, so no more were tried: {calls[-1].failure}"
            yield from (Omission(benchmark=benchmark(operation, each), reason=reason) for each in (None, *levels))
            return
        try:
            for step, clients in enumerate(levels):
                if self.job.in_turns:
                    yield Turn("concurrency", step)
                if self.too_many:
                    yield Omission(benchmark=benchmark(operation, clients), reason=_backed_off(self.too_many))
                else:
                    yield from self._level(operation, clients)
                    self.job.deadline.check()
        except NightbenchError:
            yield from self._tables_and_plots(operation)
            raise
        if len(levels) == len(self.settings.concurrency):
            most = self.served[-1].clients if self.served else 0
            whole = self._measurement(benchmark(operation), CLIENTS_SERVED, most)
            yield whole.but(parameters=whole.parameters | {"levels": ", ".join(map(str, levels))})
        yield from self._tables_and_plots(operation)

    def _is_barred(self, operation: Operation) -> bool:
        """If no lone client has made the call yet, one does now."""
        recorder = self.reader.recorder
        if not recorder.of(operation):
            recorder.warming_up = True
            if recorder.call(operation, *self.reader.read(operation).requests[0]) is None:
                recorder.call(operation, *self.reader.read(operation).requests[0])  # once may be bad luck
        return recorder.of(operation)[0].is_barred

    def _level(self, operation: Operation, clients: int) -> Iterator[Event]:
        job, recorder, name = self.job, self.reader.recorder, benchmark(operation, clients)
        reads = self.settings.plan(job.preset).reads
        seconds = BRIEF_SECONDS_FOR_A_LEVEL if job.brief or job.preset == "smoke" else SECONDS_FOR_A_LEVEL
        job.deadline.check()
        generator = LoadGenerator(
            recorder.server,
            *self.reader.read(operation).requests[0],
            level := LoadLevel(clients),
            most_calls=min(clients * (min(reads, BRIEF_READS) if job.brief else reads), MOST_CALLS),
            most_seconds=min(seconds, job.deadline.remaining),
            spacing=self.settings.spacing or 0,
        )
        generator.run()
        # Backing off makes the share of failures erratic, so `clients served` is judged in its place.
        yield self._measurement(name, ERROR_RATE.but(alerts=False), level.error_rate)
        if generator.backed_off:
            self.too_many = level
            yield Omission(benchmark=name, reason=_backed_off(level))
            yield Note(text=f"{benchmark(operation)}: {_backed_off(level)}")
            if refusal := next((each for each in level.failures if each.lasting), None):
                recorder.raise_if_fatal(refusal, name)
            return
        self.served.append(level)
        yield self._measurement(name, LATENCY, *level.latencies)
        yield self._measurement(name, TAILS[90], float(np.percentile(level.latencies, 90)))
        yield self._measurement(name, THROUGHPUT, level.throughput)
        if not job.brief and (size := self.reader.size(operation)):
            yield self._measurement(name, *size)
        if level.failures:
            yield Note(text=f"{name}: {_failures(level)}")

    def _measurement(self, name: str, metric: Metric, *samples: float) -> Measurement:
        parameters: Parameters = {"spacing": float(self.settings.spacing)} if self.settings.spacing else {}
        return Measurement(benchmark=name, metric=metric, samples=samples, parameters=parameters, target=self.target)

    def _tables_and_plots(self, operation: Operation) -> Iterator[Event]:
        if self.job.brief or not (self.served or self.too_many):
            return
        from nightbench.suites.kfp.plots import load_plot

        title = f"{operation} by several clients at once"
        rows = [_row(level, is_served=True) for level in self.served]
        rows += [_row(self.too_many, is_served=False)] if self.too_many else []
        columns = ("clients", "calls", "p50", "p90", "calls a second", "errors")
        yield Table(title=f"{title}: {self.target.name}", columns=columns, rows=tuple(rows))
        if self.served:
            yield load_plot(title, self.served, self.too_many, self.target)


def _row(level: LoadLevel, *, is_served: bool) -> tuple[str, ...]:
    figures = ["–"] * 3
    if is_served:
        p50, p90 = statistics.median(level.latencies), float(np.percentile(level.latencies, 90))
        figures = [quantity(p50, "s"), quantity(p90, "s"), number(level.throughput)]
    return str(level.clients), str(level.calls), *figures, quantity(level.error_rate, "ratio")


def _failures(level: LoadLevel) -> str:
    ((cause, _),) = Counter(map(str, level.failures)).most_common(1)
    return f"{len(level.failures)} of {count(level.calls, 'call')} failed, most often with {cause}"


def _backed_off(level: LoadLevel) -> str:
    return f"the suite backed off at {count(level.clients, 'client')}, where {_failures(level)}"
