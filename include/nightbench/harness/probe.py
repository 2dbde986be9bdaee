"""The child's side of the harness. It runs under the subject's interpreter, so it imports only the standard library.

Usage: python probe.py WORKER_FOLDER REQUEST_FILE DESCRIPTOR [DESCRIPTOR_FOR_TURNS]

The worker is a package with a `main(probe)`. Its modules import each other relatively, and nightbench only for
type checking.
"""

from __future__ import annotations

import hashlib
import importlib.util
import json
import os
import random
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import IO, TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")


def _load(name: str, folder: Path) -> ModuleType:
    """Import a package from its folder, with nothing beside it becoming importable."""
    spec = importlib.util.spec_from_file_location(
        name, folder / "__init__.py", submodule_search_locations=[str(folder)]
    )
    assert spec
    assert spec.loader
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


if TYPE_CHECKING or __package__:
    from nightbench.harness import instruments
else:
    instruments = _load("nightbench_instruments", Path(__file__).with_name("instruments"))


_OMITTED = 75
"""The exit code of a forked case that has already said why it gave nothing."""


class Unavailable(Exception):
    """This machine can't run the case. It is skipped with the message, and does not count as a failure."""


@contextmanager
def _on_the_last_core() -> Iterator[None]:
    """Both sides wake on the same core, since each virtual core has its own slow spells."""
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _shift_the_heap() -> list[bytes]:
    """Blocks of random number and size, to be kept.

    Where objects land follows from all that was allocated before, so even a new comment in the subject can move a
    benchmark by some percent, the same way in every process. This turns that bias into noise, which rounds average out.
    """
    dice = random.SystemRandom()
    small = [bytes(size) for size in range(1, 480, 16) for _ in range(dice.randrange(16384 // (size + 32)))]
    return small + [bytes(dice.randrange(512, 16384)) for _ in range(dice.randrange(32))]


def _with_room_on_the_stack(work: Callable[[], object]) -> None:
    """Call it from a frame so large that Python sets aside half a megabyte for the frames below.

    From 3.11, frames lie in chunks of 16 kB, and each call that crosses the end of one maps and unmaps the next. That
    makes the same code several times slower at some depths, so a new local variable could make or hide a slowdown.
    """

    def roomy() -> None:
        work()

    roomy.__code__ = roomy.__code__.replace(co_stacksize=2**16)
    roomy()


class Probe:
    Unavailable = Unavailable
    TimedCall = instruments.TimedCall
    ColdReads = instruments.ColdReads
    KeptOutput = instruments.KeptOutput
    HardwareCounter = instruments.HardwareCounter
    counted_in = staticmethod(instruments.counted_in)
    no_preparation = staticmethod(instruments.no_preparation)
    peak_memory = staticmethod(instruments.peak_memory)

    def __init__(self, request: dict[str, Any], channel: IO[str], turns: int | None = None) -> None:
        self.request = request
        self._channel = channel
        self._turns = turns
        self._done = set(request.get("done", ()))
        self._tracer = instruments.Tracer(request["untraced"]) if "untraced" in request else None

    @property
    def is_tracing(self) -> bool:
        """Whether this is a run for footprints. Each benchmark must then run `apart`, and `leave_trace` there."""
        return self._tracer is not None

    @property
    def is_counting(self) -> bool:
        """Whether `measure` gives instructions, and not seconds."""
        return "counter" in self.request

    def leave_trace(
        self, benchmark: str, *, is_preparation: bool = False, needs: Sequence[str] = (), made: Sequence[Path] = ()
    ) -> None:
        """Send what this forked process has run. `needs` names preparations, and `made` files from other processes."""
        if self._tracer:
            digests = [instruments.content_digest(each) for each in made]
            fields = {"is_preparation": is_preparation, "needs": needs, "made": digests}
            self.send("trace", benchmark=benchmark, **fields, **self._tracer.news())

    def send(self, kind: str, **fields: object) -> None:
        """Hand one finished thing to the parent at once, so that a later crash can't lose it."""
        self._channel.write(json.dumps({"kind": kind, **fields}) + "\n")
        self._channel.flush()

    def turn(self, benchmark: str, step: int, place: str = "") -> None:
        """In a paired round, wait here until the other side has come as far; see `Turn`."""
        if self._turns is None:
            return
        self.send("turn", benchmark=benchmark, step=step, place=place)
        with _on_the_last_core():
            os.read(self._turns, 1)

    def is_done(self, benchmark: str) -> bool:
        """Whether an earlier process has measured it, or was lost over it."""
        return benchmark in self._done

    @contextmanager
    def watched(self, benchmark: str, timeout: float | None = None, is_preparation: bool = False) -> Iterator[None]:
        """If this process crashes or hangs in the block, the next one leaves the benchmark out.

        A preparation, such as an import, goes by a name too. The next process repeats those that went well.
        """
        self.send("begin", benchmark=benchmark, timeout=timeout, is_preparation=is_preparation)
        try:
            yield
        finally:
            self.send("end")

    def each(self, benchmarks: Iterable[T], name: Callable[[T], str]) -> Iterator[T]:
        """The benchmarks that are still to do, each of them watched until the next is asked for."""
        for each in benchmarks:
            if not self.is_done(name(each)):
                self.send("begin", benchmark=name(each), timeout=None, is_preparation=False)
                yield each
                self.send("end")

    @contextmanager
    def case(self, benchmark: str) -> Iterator[None]:
        """An error inside the block loses this benchmark alone."""
        try:
            yield
        except Unavailable as reason:
            self.send("omission", benchmark=benchmark, reason=str(reason), failed=False)
        except Exception as error:
            traceback.print_exc()
            self.send("omission", benchmark=benchmark, reason=f"{type(error).__name__}: {error}", failed=True)

    def apart(self, benchmark: str, work: Callable[[], object]) -> bool:
        """Run a case in a forked copy of this process, and say whether it succeeded.

        It leaves no trace in the heap that later cases start from, and even a crash loses this benchmark alone.
        """
        if self._tracer:
            self.send("trace", **self._tracer.news())
        child = self._tracer.fork() if self._tracer else os.fork()
        if not child:
            code = 1
            try:
                with self.case(benchmark):
                    code = _OMITTED
                    work()
                    code = 0
            except BaseException as error:  # such as the benchmark's own sys.exit()
                self.send("omission", benchmark=benchmark, reason=f"{type(error).__name__}: {error}", failed=True)
            finally:
                sys.stderr.flush()
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if self._tracer:
            self._tracer.excuse_children()
        if code not in (0, _OMITTED):
            ending = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            self.send("omission", benchmark=benchmark, reason=f"Its process {ending}", failed=True)
        return not code

    def measure(
        self,
        benchmark: str,
        call: instruments.TimedCall,
        *,
        place: str = "",
        takes_turns: bool = True,
        processes: Mapping[str, int | Sequence[int]] | None = None,
    ) -> dict[str, list[float]] | None:
        """Time the call, and return its `warmups` and `samples`. If the request names a profiler, profile it."""
        if "profiler" in self.request:
            if call.warmups:
                call.before()
                call.check(call.action())
            self.profile(benchmark, call.action, processes or {"process": os.getpid()}, call.before)
            return None
        if self.is_counting:
            folder = self.request["counter"]["valgrind"]
            counter = instruments.ValgrindCounter(folder) if folder else instruments.HardwareCounter()
            with closing(counter):
                return {"warmups": [], "samples": [instruments.count_call(call, counter)]}
        sampling = self.request["sampling"]
        turn = partial(self.turn, benchmark, place=place) if takes_turns else lambda step: None
        shared = Path(self.request["calls"], hashlib.sha256(ascii(benchmark).encode()).hexdigest())
        return instruments.sample(call, sampling["samples"], sampling.get("enough", float("inf")), turn, shared)

    def profile(
        self,
        benchmark: str,
        action: Callable[[], object],
        processes: Mapping[str, int | Sequence[int]],
        before: Callable[[], object] = lambda: None,
    ) -> None:
        """Send a profile of each named process id or group while the action repeats; see harness/profiling.py.

        If the request names memray instead, send what this process allocates in one call.
        """
        if memray := self.request["profiler"].get("memray"):
            before()
            with instruments.tracked(memray) as lines:
                instruments.profiled_call(action)
            self.send("allocations", benchmark=benchmark, stacks="\n".join(lines))
            return
        for fields in instruments.record(action, processes, self.request["profiler"], before):
            self.send("profile", benchmark=benchmark, **fields)

    @staticmethod
    def time(
        action: Callable[[], object],
        *,
        samples: int,
        warmups: int = 1,
        enough: float = float("inf"),
        before: Callable[[], object] = lambda: None,
        check: Callable[[Any], object] = lambda outcome: None,
        turn: Callable[[int], object] = lambda step: None,
    ) -> dict[str, list[float]]:
        """Seconds for each call, as `warmups` and `samples`. Preparing, checking and freeing are not timed.

        Sampling ends early once the samples add up to `enough` seconds. `turn` is called around each call.
        """
        return instruments.sample(instruments.TimedCall(action, before, check, warmups=warmups), samples, enough, turn)


def main() -> None:
    folder, request, descriptors = Path(sys.argv[1]), Path(sys.argv[2]), [int(each) for each in sys.argv[3:]]
    if sys.path and Path(sys.path[0]) == Path(__file__).resolve().parent:
        del sys.path[0]  # the harness's own modules must not shadow the subject's
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    asked = json.loads(request.read_text())
    _ballast = None if "counter" in asked else _shift_the_heap()
    with os.fdopen(descriptors[0], "w") as channel:
        probe = Probe(asked, channel, *descriptors[1:])
        worker = _load("nightbench_worker", folder)  # only now, so that a trace sees what it imports
        _with_room_on_the_stack(partial(worker.main, probe))


if __name__ == "__main__":
    main()
