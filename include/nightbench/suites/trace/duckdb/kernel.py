"""usage.sql as one pass of NumPy over each sorted bucket. The SQL is the definition, and a test holds this to it."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nightbench.suites.trace.definition import DIGIT, WINDOW_OPENS
from nightbench.suites.trace.duckdb.events import ABSENT, MOMENT_BITS, Events, Integers, Words
from nightbench.suites.trace.tally import Group

MOST_ROWS = 2**53 // DIGIT
"""So many digits add up exactly as doubles."""
MEMORY_AN_EVENT = 160
"""At most, which is when one task has nearly all of them."""

_TASKS_AT_ONCE = 1 << (63 - MOMENT_BITS)
_SCHEDULE, _UPDATE_RUNNING, _FIRST_ENDING = 4, 5, 6

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]


def usage(events: Events, window_end: int) -> Iterator[Group]:
    order, first = _by_task(events)
    for start, end in pairwise([*np.flatnonzero(first)[::_TASKS_AT_ONCE].tolist(), events.rows]):
        task = np.cumsum(first[start:end]) - 1
        rows, moment = _by_moment(events, order[start:end], task)
        yield from _sums(events, rows, moment, task, first[start:end], window_end)


def _by_task(events: Events) -> tuple[Integers, Flags]:
    """An order of the rows that keeps each task together, and where in it a task begins."""
    # Plain numbers sort several times faster than rows do, so each is a task's hash above the row's number.
    row_bits = np.uint64(events.rows.bit_length())
    row_mask = (np.uint64(1) << row_bits) - np.uint64(1)
    keys = events.task_hashes(1)
    keys &= ~row_mask
    keys |= np.arange(events.rows, dtype=np.uint64)
    keys = _sorted(keys)
    order = (keys & row_mask).view(np.int64)
    keys >>= row_bits
    first = _new_task(events, order)
    if np.count_nonzero(first) != np.count_nonzero(_differs(keys)):  # two tasks have one hash
        order = np.lexsort((events.instance_index, events.collection_id))
        first = _new_task(events, order)
    return order, first


def _sorted(hashes: Words) -> Words:
    """By radix, in parts that fit the CPU's cache. NumPy's default sort takes three times as long on AMD's Zen 4."""
    top = (hashes >> np.uint64(60)).astype(np.uint8)
    hashes = hashes.take(np.argsort(top, kind="stable"))
    for part in np.split(hashes, np.searchsorted(hashes, np.arange(1, 16, dtype=np.uint64) << np.uint64(60))):
        part[:] = part.take(np.argsort((part >> np.uint64(44)).astype(np.uint16), kind="stable"))
    hashes.sort(kind="stable")  # quick, now that they are nearly in order
    return hashes


def _new_task(events: Events, order: Integers) -> Flags:
    return _differs(events.collection_id.take(order)) | _differs(events.instance_index.take(order))


def _differs(values: NDArray[np.integer]) -> Flags:
    """Whether each is the first, or unlike the one before."""
    found = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=found[1:])
    return found


def _by_moment(events: Events, rows: Integers, task: Integers) -> tuple[Integers, Integers]:
    """The rows in the definition's order, and their moments."""
    keys = task << MOMENT_BITS | events.moment.take(rows)
    order = np.argsort(keys, kind="stable")
    rows, keys = rows.take(order), keys.take(order)
    ties = ~_differs(keys)
    ties[:-1] |= ties[1:]
    places = np.flatnonzero(ties)
    tied = rows[places]
    rows[places] = tied[np.lexsort((events.tier[tied], events.memory[tied], events.cpus[tied], keys[places]))]
    return rows, keys & ((1 << MOMENT_BITS) - 1)


def _sums(
    events: Events, rows: Integers, moment: Integers, task: Integers, first: Flags, window_end: int
) -> Iterator[Group]:
    rank = moment.astype(np.uint8) & 15
    last, is_ending = np.append(first[1:], True), rank >= _FIRST_ENDING
    endings = np.flatnonzero(is_ending)
    last_ending = np.zeros(task[-1] + 1, np.uint8)
    last_ending[task.take(endings)] = rank.take(endings)  # of several, the last stays

    # From here on, only the rows of usage.sql's `openings`.
    at = np.flatnonzero(first | (rank == _SCHEDULE) | (rank == _UPDATE_RUNNING))
    kind, begins, has_successor, time = rank.take(at), first.take(at), ~last.take(at), moment.take(at) >> 4
    opens = (kind == _SCHEDULE) | ((kind == _UPDATE_RUNNING) & (begins | ~is_ending.take(at - 1)))
    successor = moment.take(at + 1, mode="clip")
    closes = np.where(has_successor, successor >> 4, window_end)
    micros = (closes.clip(WINDOW_OPENS, window_end) - time.clip(WINDOW_OPENS, window_end)) * opens
    is_stop = is_ending | last
    next_stop = np.flatnonzero(is_stop).take(np.cumsum(is_stop).take(at) - is_stop.take(at))
    has_ending = is_ending.take(next_stop)
    ending_time = np.where(has_ending, moment.take(next_stop) >> 4, -1)

    own = rows.take(at)
    group = last_ending.take(task.take(at)).astype(np.int64) << 7
    group |= rank.take(next_stop) * has_ending << 3 | events.tier.take(own).view(np.uint8)
    sizes = np.bincount(group)
    present = np.flatnonzero(sizes)
    lengths = micros.astype(np.float64)
    amounts = {
        "micros_0": lengths,
        "cpu_0": np.rint(lengths * _requests(events.cpus, rows, own, at, first, has_successor)),
        "ram_0": np.rint(lengths * _requests(events.memory, rows, own, at, first, has_successor)),
    }
    is_inside = time >= WINDOW_OPENS
    counted = {
        "intervals": opens,
        "tasks": begins,
        "histories_without_start": begins & (kind > 0) & is_inside,
        "simultaneous_endings": (kind == _SCHEDULE) & (ending_time == time) & is_inside & (time <= window_end),
        "lost_endings": opens & has_successor & (successor & 15 < _UPDATE_RUNNING) & (ending_time != closes),
        "never_ended": opens & ~has_successor,
        "drifted_updates": (kind == _UPDATE_RUNNING) & ~opens,
    }
    columns = {name: _exact_sums(group, values, present) for name, values in amounts.items()}
    for name, flags in counted.items():
        columns[name] = np.bincount(group.compress(flags), minlength=len(sizes))[present].tolist()
    for place, key in enumerate(present.tolist()):
        named = {"last_ending": _code(key >> 7), "attempt_ending": _code(key >> 3 & 15), "tier": key & 7}
        yield named | {name: values[place] for name, values in columns.items()}


def _code(rank: int) -> int | None:
    return rank - 2 if rank else None


def _requests(column: Floats, rows: Integers, own: Integers, at: Integers, first: Flags, has_next: Flags) -> Floats:
    """For each place in `at`: the latest request given up to there, else that of the next event, else 0."""
    found = column.take(own)
    if len(lacking := np.flatnonzero(found == ABSENT)):
        every, places = column.take(rows), at[lacking]
        known = np.flatnonzero(first | (every != ABSENT))
        earlier = every[known[np.searchsorted(known, places, "right") - 1]]
        later = every.take(places + 1, mode="clip") * has_next[lacking]
        found[lacking] = np.where(earlier == ABSENT, np.maximum(later, 0), earlier)
    return found


def _exact_sums(group: Integers, whole_numbers: Floats, present: Integers) -> list[int]:
    totals, weight = [0] * len(present), 1
    while whole_numbers.any():
        higher = np.floor(whole_numbers * (1 / DIGIT))
        digits = np.bincount(group, whole_numbers - higher * DIGIT)[present].tolist()
        totals = [total + int(digit) * weight for total, digit in zip(totals, digits, strict=True)]
        whole_numbers, weight = higher, weight * DIGIT
    return totals
