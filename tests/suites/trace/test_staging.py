import numpy as np
import pyarrow as pa
import pytest

from nightbench.suites.trace.duckdb import staging
from nightbench.suites.trace.duckdb.events import Events

ROWS = 100_000


def judged(dice, distinct, largest_index):
    requests = np.append(dice.random(distinct), -1)
    events = Events(
        dice.choice(dice.integers(-(2**63), 2**63, distinct), ROWS),
        dice.integers(min(0, largest_index), abs(largest_index), ROWS),
        dice.integers(0, 2**49, ROWS),
        dice.integers(0, 6, ROWS, np.int8),
        dice.choice(requests, ROWS),
        dice.choice(requests, ROWS),
    )
    return events.table().append_column("verdict", [np.zeros(ROWS, np.int8)])


@pytest.mark.parametrize(
    ("distinct", "largest_index", "most_bytes"), [(200, 10**6, 14), (10**6, -(2**63), staging.BYTES_AN_EVENT)]
)
def test_every_event_comes_back_in_its_tasks_bucket(tmp_path, distinct, largest_index, most_bytes):
    dice = np.random.default_rng(1)
    tables = [judged(dice, distinct, largest_index), judged(dice, 3, 2)]
    paths = [tmp_path / "first", tmp_path / "second"]
    for path, table in zip(paths, tables, strict=True):
        staging.write(path, [table], 8, segment_rows=30_000)
    buckets = [pa.concat_tables(staging.read(paths, bucket, 8)) for bucket in range(8)]

    whole = pa.concat_tables(tables).drop_columns("verdict")
    assert pa.concat_tables(buckets).sort_by("moment") == whole.sort_by("moment")
    tasks = [len(each.group_by(["task", "instance_index"]).aggregate([])) for each in (whole, *buckets)]
    assert tasks[0] == sum(tasks[1:])
    assert paths[0].stat().st_size < ROWS * most_bytes
