import json
import logging
import re
import shutil
from pathlib import Path

import pytest

from nightbench.model.errors import NightbenchError
from nightbench.suites.trace import machine, resuming
from nightbench.suites.trace.duckdb import kernel, staging
from nightbench.suites.trace.spark import app as spark_app
from nightbench.suites.trace.spark import request as spark_request
from tests.suites.trace.reference import ONE_TASK, parquet

TOTALS = {"cpu-6": 500, "ram-6": 500}
SUMS = "*-0.json"
KEPT = {
    "duckdb": {"rows": "*.staged", "survey": "?" * 20 + ".json", "sums": SUMS},
    "spark": {"rows": "*/slice=1/*.parquet", "survey": "*-survey.json", "sums": SUMS, "copy": "?" * 20},
}
DAMAGES = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "empty": lambda path: path.write_bytes(b""),
    "gone": Path.unlink,
    # JSON stays valid, and every file keeps its size.
    "altered": lambda path: path.write_bytes(path.read_bytes().translate(bytes.maketrans(b"1235\0", b"2346\1"))),
}


@pytest.fixture
def stage(run, engine, google, tmp_path, monkeypatch, caplog):
    """What a try at gs://b has left, which was interrupted after the first of its two sums."""
    monkeypatch.setattr(machine.Machine, "threads", 1)
    monkeypatch.setattr(staging, "_EVENTS_A_BUCKET", 20)
    monkeypatch.setattr(spark_request, "SUMMED_A_THREAD", 15)
    caplog.set_level(logging.INFO, "nightbench")
    events = [event._replace(instance_index=index) for index in range(10) for event in ONE_TASK]
    google.buckets["b"] = {"instance_events-000000000000.parquet": parquet(events)}
    owner, name = (kernel, "usage") if engine == "duckdb" else (spark_app, "Template")
    real, sums = getattr(owner, name), []

    def failing_once(*arguments):
        sums.append("begun")
        if len(sums) == 2:
            raise NightbenchError("interrupted")
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing_once)
    with pytest.raises(NightbenchError, match="interrupted"):
        run("gs://b")
    return tmp_path / f"home/scratch/trace-test-{engine}"


def add_seven(stage):
    """It shows in the totals only if the kept sums are used."""
    (kept,) = stage.glob(SUMS)
    groups = json.loads(kept.read_text())
    groups[0]["cpu_0"] += 7
    kept.write_text(json.dumps(groups))
    resuming.seal(kept)


def test_a_second_try_keeps_the_work_of_the_first(run, engine, stage, caplog):
    add_seven(stage)
    assert run("gs://b").by_last_ending == TOTALS | {"cpu-6": 507}
    resumed = re.findall(r"Resuming: an earlier try (\w+ \d of \d)", caplog.text)
    assert {"read 1 of 1", "summed 1 of 2", *["fetched 1 of 1"] * (engine == "spark")} == set(resumed)


@pytest.mark.parametrize(
    ("engine", "kind", "damage"),
    [
        *(("duckdb", kind, damage) for kind in KEPT["duckdb"] for damage in DAMAGES),
        ("spark", "rows", "cut short"),
        ("spark", "rows", "gone"),
        ("spark", "survey", "empty"),
        ("spark", "sums", "altered"),
        ("spark", "copy", "cut short"),
    ],
)
def test_a_damaged_file_is_made_again(run, engine, stage, kind, damage):
    (path,) = (each for each in stage.glob(KEPT[engine][kind]) if each.is_file())
    DAMAGES[damage](path)
    usage = run("gs://b")
    assert (usage.by_last_ending, usage.quality.rows) == (TOTALS, 30)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_file_with_a_damaged_seal_is_not_trusted(tmp_path, damage):
    (kept := tmp_path / "kept").write_text("sums")
    resuming.seal(kept)
    assert resuming.is_intact(kept)
    DAMAGES[damage](tmp_path / "kept.seal")
    assert not resuming.is_intact(kept)


def test_nothing_is_resumed_that_other_code_made(run, engine, stage, tmp_path, monkeypatch, caplog):
    add_seven(stage)
    copy = shutil.copytree(Path(resuming.__file__).parent, tmp_path / "copy")
    assert resuming.code_version(copy) == resuming.CODE
    with (copy / {"duckdb": "duckdb/kernel.py", "spark": "spark/app.py"}[engine]).open("a") as source:
        source.write("MENDED = True\n")
    monkeypatch.setattr(resuming, "CODE", resuming.code_version(copy))
    assert run("gs://b").by_last_ending == TOTALS
    assert not re.search("an earlier try (read|summed)", caplog.text)
