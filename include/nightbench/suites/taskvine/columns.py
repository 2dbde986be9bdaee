"""The log's columns. Releases add and rename them, so they are only ever read by name."""

from collections.abc import Sequence

TIMESTAMP = "timestamp"
MICROSECONDS = 1e6

MANAGER_TIMERS = {
    "time_send": "send",
    "time_receive": "receive",
    "time_polling": "polling",
    "time_status_msgs": "status messages",
    "time_internal": "internal",
    "time_application": "application",
}
"""These six divide the manager's time between them. `time_scheduling` overlaps them."""

_FORMER_NAMES = {
    # Work Queue
    "workers_blacklisted": "workers_blocked",
    "workers_fast_aborted": "workers_slow",
    # Work Queue before 6.0
    "start_time": "time_when_started",
    "total_workers_connected": "workers_connected",
    "total_workers_joined": "workers_joined",
    "total_workers_removed": "workers_removed",
    "total_workers_lost": "workers_lost",
    "total_workers_idled_out": "workers_idled_out",
    "total_workers_fast_aborted": "workers_slow",
    "workers_ready": "workers_idle",
    "tasks_complete": "tasks_with_results",
    "total_tasks_dispatched": "tasks_dispatched",
    "total_tasks_complete": "tasks_done",
    "total_tasks_failed": "tasks_failed",
    "total_tasks_cancelled": "tasks_cancelled",
    "total_exhausted_attempts": "tasks_exhausted_attempts",
    "total_send_time": "time_send",
    "total_receive_time": "time_receive",
    "total_execute_time": "time_execute",
    "total_good_execute_time": "time_execute_good",
    "total_exhausted_execute_time": "time_execute_exhaustion",
    "total_bytes_sent": "bytes_sent",
    "total_bytes_received": "bytes_received",
}


def is_header(words: Sequence[str]) -> bool:
    return TIMESTAMP in words and any(
        word.removeprefix("total_").startswith(("workers_", "tasks_", "bytes_", "time_")) for word in words
    )


def positions(header: Sequence[str]) -> dict[str, int]:
    """Where each column is, by its name in today's TaskVine."""
    renamed = {_FORMER_NAMES[name]: index for index, name in enumerate(header) if name in _FORMER_NAMES}
    return renamed | {name: index for index, name in enumerate(header)}
