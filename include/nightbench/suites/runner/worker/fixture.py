"""Takes over the timing of pytest-benchmark's fixture, which keeps all else that tests know it for."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from nightbench.harness.instruments import TimedCall
    from nightbench.harness.probe import Probe

_MOST_TURNS = 20
"""Among which a pedantic benchmark's rounds are shared."""


class TimedFixture:
    def __init__(self, probe: Probe, fixture: Any, name: str, place: str) -> None:
        self.probe, self.fixture, self.name, self.place = probe, fixture, name, place
        self.samples: list[float] | None = None
        """None until the test uses the fixture, and empty if it was profiled."""
        fixture._raw, fixture._raw_pedantic = self._plain, self._pedantic

    def _plain(self, target: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        loop, action = self.fixture._make_runner(target, args, kwargs), partial(target, *args, **kwargs)
        self._measure(self.probe.TimedCall(action, timer=lambda calls: loop(range(calls)) / calls, calls=None))
        return action()

    def _pedantic(
        self,
        target: Callable[..., Any],
        args: Any = (),
        kwargs: Any = None,
        setup: Callable[[], Any] | None = None,
        teardown: Callable[..., Any] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """It gets exactly the calls that it asks for, since the test may count on them."""
        if rounds < 1 or iterations < 1 or (setup and iterations > 1):
            raise ValueError("`rounds` and `iterations` must be 1 or more, and with a `setup`, `iterations` must be 1")
        calls = PedanticCalls(self.fixture, target, (args, kwargs or {}), setup, teardown, iterations)
        turns = min(rounds, _MOST_TURNS)
        shares = [warmup_rounds] * bool(warmup_rounds) + [len(range(each, rounds, turns)) for each in range(turns)]
        call = self.probe.TimedCall(
            calls.once,
            calls.prepare,
            timer=lambda _: statistics.median([calls.timed() for _ in range(shares.pop(0))]),
            warmups=len(shares) - turns,
            fewest_samples=turns,
            most_samples=turns,
        )
        self._measure(call)
        if iterations > 1:  # a loop keeps no result
            calls.prepare()
            calls.once()
        calls.finish()
        return calls.result

    def _measure(self, call: TimedCall) -> None:
        times = self.probe.measure(self.name, replace(call, collects_first=True), place=self.place)
        self.samples = times["samples"] if times else []
        if not times or self.probe.is_counting:
            pytest.skip("It is not timed")  # the rest of the test may count on another number of calls
        stats = self.fixture._make_stats(1)  # for the tests that read `benchmark.stats`
        for each in self.samples:
            stats.update(each)


class PedanticCalls:
    """The rounds of `benchmark.pedantic`, each between its `setup` and its `teardown`."""

    def __init__(
        self,
        fixture: Any,
        target: Callable[..., Any],
        given: tuple[Any, Any],
        setup: Callable[[], Any] | None,
        teardown: Callable[..., Any] | None,
        iterations: int,
    ) -> None:
        self.fixture, self.target, self.given, self.iterations = fixture, target, given, iterations
        self.setup, self.teardown = setup, teardown
        self.prepared: tuple[Any, Any] | None = None
        self.result: Any = None

    def prepare(self) -> None:
        self.finish()
        self.prepared = (self.setup() if self.setup else None) or self.given

    def finish(self) -> None:
        if self.prepared and self.teardown:
            self.teardown(*self.prepared[0], **self.prepared[1])
        self.prepared = None

    def once(self) -> None:
        assert self.prepared
        self.result = self.target(*self.prepared[0], **self.prepared[1])

    def timed(self) -> float:
        self.prepare()
        assert self.prepared
        loop = self.fixture._make_runner(self.target, *self.prepared)
        if self.iterations > 1:
            return float(loop(range(self.iterations)) / self.iterations)
        seconds, self.result = loop(None)
        return float(seconds)
