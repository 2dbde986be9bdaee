"""The one loop that times a Python benchmark: in slices of a few milliseconds, with a turn before each."""

from __future__ import annotations

import gc
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SLICE = 0.002
"""The seconds that a side runs for in one turn, unless one call takes longer."""
_TOO_LONG_TO_REPEAT = 5
"""A first call of so many seconds is not made again just to calibrate."""
_LONG_FOR_A_WARM_UP = 0.1
_MOST_SLICES_IN_ONE = 100
"""If the other side's number of calls would take longer than this here, the two can't share it."""


def no_preparation() -> None:
    """Stands for `before` in a call that can be repeated as it is."""


@dataclass(frozen=True)
class TimedCall:
    """What a benchmark times, once it is set up."""

    action: Callable[[], object]
    before: Callable[[], object] = no_preparation
    """Prepares each call. It is not timed."""
    check: Callable[[Any], object] = lambda outcome: None
    """Raises unless the action gave what it should. It is not timed."""
    timer: Callable[[int], float] | None = None
    """A framework's own way to prepare and make so many calls, which returns the seconds of each."""
    calls: int | None = 1
    """In one slice. With a `timer`, None means as many as fill it."""
    warmups: int = 1
    most_samples: float = math.inf
    fewest_samples: int = 1
    collects_first: bool = False
    """For a `timer` that leaves the garbage collector on. Its pauses then depend on what the samples allocate alone."""
    is_primed: bool = False
    """Whether a like call has done what only a first call does. A long warm-up then counts as a sample."""


def sample(
    call: TimedCall, samples: int, enough: float, turn: Callable[[int], object], shared: Path | None = None
) -> dict[str, list[float]]:
    """The seconds of a call in each slice, as `warmups` and `samples`. It ends early once those took `enough` seconds.

    `shared` is a file through which the two sides of a round agree on the number of calls.
    """
    calls, warmups = call.calls, call.warmups
    if calls is None:
        turn(0)
        calls, warmups = _calibrate(call, shared), 0
    samples = int(max(call.fewest_samples, min(samples, call.most_samples)))
    seconds: list[float] = []
    spent = 0.0
    last_turn = 2 * (warmups + samples) + 1
    for number in range(warmups + samples):
        turn(2 * number + 1)
        if call.timer:
            if call.collects_first and number == warmups:
                gc.collect()
            start = time.perf_counter()
            seconds.append(call.timer(calls))
            took = time.perf_counter() - start
        else:
            gc.collect()
            call.before()
            start = time.perf_counter()
            outcome = call.action()
            seconds.append(took := time.perf_counter() - start)
            turn(2 * number + 2)  # the other side's call comes before this side's check
            call.check(outcome)
            del outcome
            if call.is_primed and not number and _agreed(shared, took > _LONG_FOR_A_WARM_UP):
                warmups = 0
        spent += took if number >= warmups else 0
        if spent > enough and len(seconds) >= warmups + call.fewest_samples:
            break
    turn(last_turn)
    return {"warmups": seconds[:warmups], "samples": seconds[warmups:]}


def _agreed(shared: Path | None, own: bool) -> bool:
    """The answer of the side that had one first."""
    if shared and not shared.exists():
        shared.write_text(str(int(own)))
    return shared.read_text() == "1" if shared else own


def _calibrate(call: TimedCall, shared: Path | None) -> int:
    """The number of calls in a slice. Both sides work it out, to warm up alike, and the first one's number holds."""

    def seconds_of(calls: int) -> float:
        assert call.timer
        start = time.perf_counter()
        call.timer(calls)
        return max(time.perf_counter() - start, 1e-9)

    agreed = int(shared.read_text() or 0) if shared and shared.exists() else 0
    first, calls = seconds_of(1), 1
    # A first call may be slow only for what it imports or caches.
    if agreed > 1 or (not agreed and first < _TOO_LONG_TO_REPEAT):
        while (took := seconds_of(calls)) < SLICE / 2:
            calls = math.ceil(calls * min(10, SLICE / took))
        calls = max(1, round(calls * SLICE / took))
    if shared and not agreed:
        shared.write_text(str(calls))
    return agreed if 0 < agreed <= _MOST_SLICES_IN_ONE * calls else calls
