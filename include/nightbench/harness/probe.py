"""The child's side of the harness. It runs under the subject's interpreter, so it imports only the standard library.

Usage: python probe.py WORKER_FOLDER REQUEST_FILE DESCRIPTOR

The worker is a package with a `main(probe)`. Its modules import each other relatively, and nightbench only for
type checking.
"""

from __future__ import annotations

import gc
import importlib.util
import json
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


class Unavailable(Exception):
    """This machine can't run the case. It is skipped with the message, and does not count as a failure."""


class Probe:
    Unavailable = Unavailable

    def __init__(self, request: dict[str, Any], channel: IO[str]) -> None:
        self.request = request
        self._channel = channel

    def send(self, kind: str, **fields: object) -> None:
        """Hand one finished thing to the parent at once, so that a later crash can't lose it."""
        self._channel.write(json.dumps({"kind": kind, **fields}) + "\n")
        self._channel.flush()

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

    @staticmethod
    def time(
        action: Callable[[], object],
        *,
        samples: int,
        warmups: int = 1,
        before: Callable[[], object] = lambda: None,
        check: Callable[[Any], object] = lambda outcome: None,
    ) -> dict[str, list[float]]:
        """Seconds for each call, as `warmups` and `samples`. Preparing, checking and freeing are not timed."""
        seconds = []
        for _ in range(warmups + samples):
            gc.collect()
            before()
            start = time.perf_counter()
            outcome = action()
            seconds.append(time.perf_counter() - start)
            check(outcome)
            del outcome
        return {"warmups": seconds[:warmups], "samples": seconds[warmups:]}


def main() -> None:
    folder, request, descriptor = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    if sys.path and Path(sys.path[0]) == Path(__file__).resolve().parent:
        del sys.path[0]  # the harness's own modules must not shadow the subject's
    os.set_inheritable(descriptor, False)
    spec = importlib.util.spec_from_file_location(
        "nightbench_worker", folder / "__init__.py", submodule_search_locations=[str(folder)]
    )
    assert spec
    assert spec.loader
    worker = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(worker)
    with os.fdopen(descriptor, "w") as channel:
        worker.main(Probe(json.loads(request.read_text()), channel))


if __name__ == "__main__":
    main()
