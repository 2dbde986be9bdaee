"""A task in a module that joblib's workers can import, which they can't do with the worker package."""

import os
import threading
import time

_PATIENCE_SECONDS = 120


def answer(roll: str, workers: int, caller: tuple[int, int]) -> tuple[int, int]:
    """Sign the roll, and wait until all workers have, so that none answers twice. Return the process and thread."""
    worker, until = (os.getpid(), threading.get_ident()), time.monotonic() + _PATIENCE_SECONDS
    descriptor = os.open(roll, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    try:
        os.write(descriptor, b".")
        while worker != caller and (signed := os.fstat(descriptor).st_size) < workers:
            if time.monotonic() > until:
                raise TimeoutError(f"only {signed} of {workers} workers took a task")
            time.sleep(0.001)
    finally:
        os.close(descriptor)
    return worker
