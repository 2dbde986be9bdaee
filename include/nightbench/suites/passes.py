"""Takes a point's samples from several processes: calls in one process agree more than the next would with them."""

from collections.abc import Callable, Iterator

from nightbench.model.measurement import Measurement
from nightbench.model.result import Omission
from nightbench.model.run import Preset
from nightbench.suites.contract import Draft, Event, Turn

PASSES = 3


def most_passes(preset: Preset) -> int:
    """A first try is to be quick, and each pass repeats the start-up and the warm-ups."""
    return 1 if preset == "smoke" else PASSES


def in_passes(samples: int, one_pass: Callable[[int, int], Iterator[Event]], most: int = PASSES) -> Iterator[Event]:
    """Go through all benchmarks several times, calling `one_pass(number, samples)`, and pool each one's samples."""
    passes = min(most, samples)
    pooled: dict[str, Measurement] = {}
    said: list[Event] = []
    try:
        for event in (
            each for number in range(passes) for each in one_pass(number, len(range(number, samples, passes)))
        ):
            if isinstance(event, Measurement):
                if earlier := pooled.get(event.identity):
                    event = event.but(samples=earlier.samples + event.samples, warmups=earlier.warmups + event.warmups)
                pooled[event.identity] = event
                yield Draft(event)
            elif isinstance(event, Turn):
                yield event
            elif not any(event == each or _omit_the_same(event, each) for each in said):
                said.append(event)
                yield event
    except Exception:
        yield from pooled.values()
        raise
    yield from pooled.values()


def _omit_the_same(one: Event, other: Event) -> bool:
    return isinstance(one, Omission) and isinstance(other, Omission) and one.but(reason="") == other.but(reason="")
