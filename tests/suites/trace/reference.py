"""The definition, read plainly in Python, and small traces in each of the forms that users have."""

import csv
import gzip
import io
import json
from collections import Counter, defaultdict
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

OPENS = 600_000_000
AFTER = 2**63 - 1
SUBMIT, QUEUE, ENABLE, SCHEDULE, EVICT, FAIL, FINISH, KILL, LOST, UPDATE_PENDING, UPDATE_RUNNING = range(11)
ENDINGS = (EVICT, FAIL, FINISH, KILL, LOST)
TIES = (SUBMIT, QUEUE, ENABLE, UPDATE_PENDING, SCHEDULE, UPDATE_RUNNING, *ENDINGS)


class Event(NamedTuple):
    time: int | None
    type: int | None
    collection_id: int | None = 1
    instance_index: int | None = 0
    collection_type: int | None = None
    priority: int | None = 200
    cpus: float | None = 0.5
    memory: float | None = 0.5


def at(kind, micros, request=0.5, **fields):
    """An event so many µs after the window opens."""
    return Event(OPENS + micros, kind, **{"cpus": request, "memory": request} | fields)


ONE_TASK = (at(SUBMIT, 0), at(SCHEDULE, 0), at(FINISH, 100))
ONE_TASKS_TOTALS = {"cpu-6": 50, "ram-6": 50}


def _order(event):
    return event.time, TIES.index(event.type), *(-1 if each is None else each for each in (event.cpus, event.memory))


def totals(events, end=None):
    tasks = defaultdict(list)
    for event in events:
        if not event.collection_type and None not in (event.time, event.collection_id, event.instance_index):
            tasks[event.collection_id, event.instance_index].append(event._replace(type=event.type or 0))
    end = end or max([OPENS, *(event.time for history in tasks.values() for event in history if event.time < AFTER)])

    def clip(time):
        return min(max(time, OPENS), end)

    by_last, by_attempt, running, counts = Counter(), Counter(), Counter(), Counter()
    for history in (sorted(each, key=_order) for each in tasks.values()):
        last = next((event.type for event in reversed(history) if event.type in ENDINGS), None)
        counts[str(last)] += 1
        by_last.update({f"cpu-{last}": 0, f"ram-{last}": 0})
        running[str(last)] += 0
        for place, event in enumerate(history):
            drift = event.type == UPDATE_RUNNING and place and history[place - 1].type in ENDINGS
            if event.type not in (SCHEDULE, UPDATE_RUNNING) or drift:
                continue
            later = history[place + 1 :]
            length = clip(later[0].time if later else end) - clip(event.time)
            attempt = next((each.type for each in later if each.type in ENDINGS), None)
            running[str(last)] += length
            for name, field in (("cpu", "cpus"), ("ram", "memory")):
                given = (getattr(each, field) for each in (*history[place::-1], *later[:1]))
                amount = round(float(length) * next((each for each in given if each is not None), 0))
                by_last[f"{name}-{last}"] += amount
                by_attempt[f"{name}-{attempt}"] += amount
    return dict(by_last), dict(by_attempt), dict(running), dict(counts)


def json_lines(events, quoted=True):
    def line(event):
        fields = {name: value for name, value in event._asdict().items() if value is not None}
        request = {name: fields.pop(name) for name in ("cpus", "memory") if name in fields}
        fields = {name: str(value) if quoted else value for name, value in fields.items()}
        return json.dumps(fields | ({"resource_request": request} if request else {}) | {"constraint": []}) + "\n"

    return "".join(map(line, events)).encode()


def csv_rows(events, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([Event._fields, *events])
    return text.getvalue().encode()


def parquet(events):
    columns = {name: pa.array([getattr(each, name) for each in events], pa.int64()) for name in Event._fields[:6]}
    kind = pa.struct({"cpus": pa.float64(), "memory": pa.float64()})
    requests = [None if each[6:] == (None, None) else {"cpus": each.cpus, "memory": each.memory} for each in events]
    return parquet_of(columns | {"resource_request": pa.array(requests, kind)})


def parquet_of(columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, compression="gzip")
    return content.getvalue()


FORMS = {
    "json": lambda events: json_lines(events, quoted=False),
    "json.gz": lambda events: gzip.compress(json_lines(events)),
    "parquet.gz": parquet,
    "csv": csv_rows,
}


def write(path, content):
    """Bytes as they are, or events in the form that the name tells."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else FORMS[path.name.partition(".")[2]](content))
    return path
