"""Tells a thread that waits for another from one that sleeps or blocks in the middle of its work.

When one thread is held up, all that wait for it are held up as long. Their frames would grow as much as the culprit's.
"""

import re
from collections.abc import Mapping

_WAITING = {
    "threading.py": "wait|_wait_for_tstate_lock|join",
    "selectors.py": "select",
    "multiprocessing/connection.py": "_recv",
    "multiprocessing/pool.py": "worker|_handle_tasks|_handle_results",
    "multiprocessing/queues.py": "get",
    "multiprocessing/synchronize.py": "__enter__",
    "multiprocessing/resource_tracker.py": "main",
    "joblib/externals/loky/backend/resource_tracker.py": "main",
    "joblib/externals/loky/backend/synchronize.py": "__enter__",
    "joblib/pool.py": "get",
    "psutil/_psposix.py": r"wait_pid\w*|sleep\w*",
    "zmq/sugar/poll.py": "poll",
    "zmq/utils/garbage.py": "run",
}
"""By file, the functions that block until there is a message, a task or a result, or a process ends."""

_SCOPE = r"([\w.<>]+\.)?"  # py-spy gives a function's class from Python 3.11 on
_WAITS = re.compile("|".join(rf"{_SCOPE}({names}) \({re.escape(file)}\)" for file, names in _WAITING.items()))
_POLLS = "_retrieve (joblib/parallel.py)"
_NEW_THREAD = re.compile(rf"{_SCOPE}_bootstrap \(threading\.py\)")


def without_waits(stacks: Mapping[str, int]) -> dict[str, int]:
    """The stacks of one process, without those that wait for another thread or process.

    A loop that polls may itself be what is slow, so it keeps the time in which no other thread was at work.
    """
    kept = {stack: samples for stack, samples in stacks.items() if not _WAITS.fullmatch(stack.rpartition(";")[2])}
    polling = {stack: samples for stack, samples in kept.items() if stack.endswith(_POLLS)}
    working = sum(samples for stack, samples in kept.items() if _NEW_THREAD.match(stack))
    kept |= {stack: round(samples * (1 - working / sum(polling.values()))) for stack, samples in polling.items()}
    return {stack: samples for stack, samples in kept.items() if samples > 0}
