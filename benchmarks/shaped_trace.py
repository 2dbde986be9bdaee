"""A synthetic cluster with the shape of a published one, whose totals are known from how it is made.

One set of task histories is repeated once for each shard, with other ids and at other times. Each event of a copy lands
in another shard, so every shard has a million rows and a task's events are spread over them. 200 jobs hold most tasks,
the other jobs have up to 12 each, and one task fails and restarts 1,250 times for each shard.
"""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 1_000_000
LARGE_JOBS, IN_LARGE_JOBS = 200, 0.9
OF_THE_HUGE_TASK = 5_000

OPENS, DAY, AFTER = 600_000_000, 86_400_000_000, 2**63 - 1
END = OPENS + 31 * DAY
SUBMIT, QUEUE, ENABLE, SCHEDULE, EVICT, FAIL, FINISH, KILL, LOST, UPDATE_PENDING, UPDATE_RUNNING = range(11)
ATTEMPTS = ([FINISH], [FINISH], [KILL], [KILL], [EVICT, FINISH], [FAIL, FAIL, KILL], [EVICT, EVICT, FAIL], [LOST])
NEEDED = ["time", "type", "collection_id", "collection_type", "priority", "instance_index", "resource_request"]
_LATER_BY = 7_654_321
"""µs from one copy to the next."""
_BEAT = 100_000
"""µs between the huge task's events."""


@dataclass(frozen=True)
class Histories:
    rows: dict[str, np.ndarray]
    by_last_ending: Counter[str]
    by_attempt_ending: Counter[str]


@cache
def histories() -> Histories:
    dice, rows, by_last, by_attempt = Random(1), list[tuple[float, ...]](), Counter[str](), Counter[str]()
    requests = [(dice.randrange(1, 400) / 16384, dice.randrange(1, 900) / 65536) for _ in range(500)]
    tasks, small_job, small_size = Counter[int](), LARGE_JOBS, 1
    while len(rows) < ROWS - OF_THE_HUGE_TASK - 30:
        if tasks[small_job] == small_size:
            small_job, small_size = small_job + 1, dice.randint(1, 12)
        job = dice.randrange(LARGE_JOBS) if dice.random() < IN_LARGE_JOBS else small_job
        (cpus, memory), is_alloc = requests[job % len(requests)], job >= LARGE_JOBS and job % 10 == 0
        endings, time = dice.choice(ATTEMPTS), OPENS + dice.randrange(25 * DAY)
        is_whole_window = dice.random() < 0.01
        if is_whole_window:
            events = [(0, SUBMIT, cpus), (0, SCHEDULE, cpus), (AFTER, endings[-1], cpus)]
            spans = [(END - OPENS, cpus, endings[-1])]
        else:
            events, spans = [], []
            for ending in endings:
                events += [(time, SUBMIT, cpus), (time := time + dice.randrange(2) * 1000, ENABLE, cpus)]
                time += dice.randrange(1, 10**8)
                for kind in (SCHEDULE, *[UPDATE_RUNNING] * dice.choice((0, 0, 1, 3))):
                    request = cpus + (kind == UPDATE_RUNNING) * dice.randrange(8) / 16384
                    events.append((time, kind, request))
                    spans.append((length := dice.randrange(1, DAY // 4), request, ending))
                    time += length
                events.append((time, ending, cpus))
                time += 1
        rows += [(*event, memory, job, tasks[job], is_alloc, not is_whole_window) for event in events]
        tasks[job] += 1
        for length, request, ending in () if is_alloc else spans:
            for name, amount in (("cpu", round(length * request)), ("ram", round(length * memory))):
                by_last[f"{name}-{endings[-1]}"] += amount
                by_attempt[f"{name}-{ending}"] += amount
    # Tasks that never run fill it up, and mark the window's end.
    waiting = ROWS - OF_THE_HUGE_TASK - len(rows)
    rows += [(END, SUBMIT, 0.5, 0.5, small_job + 1, index, False, False) for index in range(waiting)]
    by_last.update({"cpu-None": 0, "ram-None": 0})
    dice.shuffle(rows)
    names = ("time", "type", "cpus", "memory", "job", "index", "is_alloc", "moves")
    columns = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
    columns["tasks"] = np.array([tasks[job] for job in columns["job"].tolist()])
    columns["spread"] = np.random.default_rng(1).integers(0, 2**31, len(rows))
    return Histories(columns, by_last, by_attempt)


def totals(shards: int) -> dict[str, dict[str, int]]:
    failures = shards * OF_THE_HUGE_TASK // 4
    huge = {f"cpu-{FAIL}": failures * _BEAT // 2, f"ram-{FAIL}": failures * _BEAT // 4}
    return {
        name: {key: shards * amount + huge.get(key, 0) for key, amount in getattr(histories(), name).items()}
        for name in ("by_last_ending", "by_attempt_ending")
    }


def shard(number: int, shards: int, all_columns: bool) -> pa.Table:
    rows = histories().rows
    copy, is_large = (rows["spread"] + number) % shards, rows["job"] < LARGE_JOBS
    beat = np.arange(OF_THE_HUGE_TASK) * shards + number

    def both(ordinary: np.ndarray, huge: np.ndarray | float) -> np.ndarray:
        return np.concatenate([ordinary, np.broadcast_to(huge, OF_THE_HUGE_TASK)])

    job = both(np.where(is_large, rows["job"], rows["job"] * shards + copy), -1)
    columns = {
        "time": both(rows["time"] + rows["moves"] * copy * _LATER_BY, OPENS + beat * _BEAT),
        "type": both(rows["type"], np.array([SUBMIT, ENABLE, SCHEDULE, FAIL])[beat % 4]),
        "collection_id": 300_000_000_000 + job * 1009,
        "collection_type": both(rows["is_alloc"].astype(np.int64), 0),
        "priority": np.array([0, 25, 103, 107, 115, 119, 200, 360])[job & 7],
        "instance_index": both(rows["index"] + is_large * copy * rows["tasks"], 0),
        "resource_request": pa.StructArray.from_arrays(
            [both(rows["cpus"], 0.5), both(rows["memory"], 0.25)], names=["cpus", "memory"]
        ),
    }
    return pa.table(_with_the_other_columns(columns, job) if all_columns else columns)


def _with_the_other_columns(columns: dict[str, np.ndarray], job: np.ndarray) -> dict[str, object]:
    dice, constrained = np.random.default_rng(1), job[job % 7 < 2]
    words = pa.array([dice.bytes(22).hex() for _ in range(61)])
    constraints = pa.StructArray.from_arrays(
        [words.take(constrained % 23), words.take(constrained % 61), constrained % 4], ["name", "value", "relation"]
    )
    return {
        **{name: columns[name] for name in NEEDED[:3]},
        "scheduling_class": job & 3,
        "missing_type": np.zeros_like(job),
        **{name: columns[name] for name in NEEDED[3:5]},
        "alloc_collection_id": np.where(job % 5, 0, 290_000_000_000 + job * 13),
        "instance_index": columns["instance_index"],
        "machine_id": np.where(columns["type"] < SCHEDULE, 0, 2 * 10**10 + dice.integers(0, 12_000, ROWS) * 7_654_321),
        "alloc_instance_index": np.where(job % 5, -1, columns["instance_index"]),
        "resource_request": columns["resource_request"],
        "constraint": pa.ListArray.from_arrays(np.append(0, np.cumsum(job % 7 < 2)).astype(np.int32), constraints),
    }


def _write(folder: Path, shards: int, all_columns: bool, number: int) -> None:
    path = folder / f"instance_events-{number:012d}.parquet"
    if not path.exists():
        pq.write_table(shard(number, shards, all_columns), draft := folder / f".{number}")
        draft.replace(path)


def generate(parent: Path, shards: int, all_columns: bool = False) -> Path:
    """Write the missing shards, and return their folder. Each takes 15 MB with only the columns that the job reads."""
    folder = parent / f"{shards}-shards{'-whole' * all_columns}"
    folder.mkdir(parents=True, exist_ok=True)
    histories()
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(_write, folder, shards, all_columns), range(shards)))
    return folder
