import logging
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from nightbench.model.errors import InputError
from nightbench.suites.trace import machine
from nightbench.suites.trace.duckdb import sizing
from tests.suites.trace.reference import parquet_of, write

ROWS = 50_000
FEW, ALL = 200, 10**6


def shards(folder, *distinct_values):
    dice = np.random.default_rng(1)
    for number, distinct in enumerate(distinct_values):
        columns = {
            "time": dice.integers(10**9, 10**12, ROWS),
            "type": dice.integers(0, 11, ROWS),
            "collection_id": dice.choice(dice.integers(0, 2**63, distinct), ROWS),
            "instance_index": dice.integers(0, 10**6, ROWS),
            "cpus": dice.choice(dice.random(distinct), ROWS),
            "memory": dice.choice(dice.random(distinct), ROWS),
        }
        write(folder / f"instance_events-{number:012d}.parquet", parquet_of(columns))
    return folder


@pytest.mark.parametrize(("distinct", "bytes_an_event"), [([FEW], 12), ([ALL], 37), ([FEW, ALL, ALL, ALL], 31)])
def test_the_disk_must_hold_what_this_input_takes(run, tmp_path, monkeypatch, distinct, bytes_an_event):
    folder, events = shards(tmp_path / "trace", *distinct), ROWS * len(distinct)
    disk = SimpleNamespace(free=events * (bytes_an_event - 1))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    with pytest.raises(InputError, match="of scratch space"):
        run(folder)
    disk.free = events * (bytes_an_event + 1)
    monkeypatch.setattr(machine, "remove_folder", lambda _: None)
    assert run(folder).quality.kept_rows == events
    taken = sum(path.stat().st_size for path in tmp_path.glob("home/scratch/trace-*/*"))
    assert taken / events == pytest.approx(bytes_an_event, abs=1)


def test_nothing_is_sampled_for_a_disk_that_holds_any_input(run, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "nightbench")
    monkeypatch.delattr(sizing, "scratch_needed")
    run(shards(tmp_path / "trace", FEW))
    assert "spilling up to 2.25 MB" in caplog.text
