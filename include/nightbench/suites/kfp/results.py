"""Turns a run's calls into measurements as each operation ends, and into tables and plots when all have."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from nightbench.model.measurement import Measurement, Parameters, Target
from nightbench.model.result import Note
from nightbench.suites.contract import Event, Job
from nightbench.suites.kfp.calls import Call, Operation
from nightbench.suites.kfp.latencies import LATENCY, Latencies, call_log, table
from nightbench.suites.kfp.reads import FEWEST_CALLS


@dataclass
class CallResults:
    wanted: Sequence[Operation]
    calls: list[Call]
    """The recorder's own list, which grows."""
    parameters: Callable[[Operation], Parameters]
    target: Target
    job: Job
    _reported: set[Operation] = field(default_factory=set)
    _measured: dict[Operation, Measurement] = field(default_factory=dict)
    """The latency of each."""

    def finished(self, operations: Iterable[Operation]) -> Iterator[Event]:
        for operation in operations:
            if operation in self.wanted:
                yield from self._report(_latencies(operation, self.calls))

    def unfinished(self) -> Iterator[Event]:
        """After an early end: the operations that were under way, if they have as many calls as a slow read makes."""
        # A last call that failed shows the outage, and says nothing about its operation.
        calls = self.calls[:-1] if self.calls and self.calls[-1].failure else self.calls
        under_way = [_latencies(each, calls) for each in self.wanted if each not in self._reported]
        if kept := [each for each in under_way if _has_enough_calls(each)]:
            for each in kept:
                yield from self._report(each)
            names = ", ".join(each.operation for each in kept)
            yield Note(text=f"The run ended early, so these may rest on fewer calls than usual: {names}")

    def tables_and_plots(self) -> Iterator[Event]:
        called = [found for each in self.wanted if (found := _latencies(each, self.calls)).counted]
        if self.job.brief or not called:
            return
        from nightbench.suites.kfp.plots import plots

        yield table(called, self.target)
        yield call_log(self.calls)
        earlier = {operation: self.job.earlier_samples(found) for operation, found in self._measured.items()}
        yield from plots(called, self.target, earlier)

    def _report(self, found: Latencies) -> Iterator[Event]:
        self._reported.add(found.operation)
        for event in found.events(self.parameters(found.operation), self.target, brief=self.job.brief):
            if isinstance(event, Measurement) and event.metric == LATENCY:
                self._measured[found.operation] = event
            yield event


def _latencies(operation: Operation, calls: list[Call]) -> Latencies:
    return Latencies(operation, [call for call in calls if call.operation == operation])


def _has_enough_calls(found: Latencies) -> bool:
    telling = found.samples if found.time_to_fail is None else found.counted
    return 1 + len(telling) >= FEWEST_CALLS
