import csv
import json

import pytest

from tests.suites.trace.reference import ONE_TASK, at, json_lines, write

HOUR = 3_600_000_000


def test_it_writes_the_flat_totals_the_usage_and_the_hours(cli, tmp_path):
    write(tmp_path / "trace/instance_events-000000000001.json.gz", [at(0, 0), at(3, 0, memory=0.25), at(4, 4 * HOUR)])
    done = cli("trace", "trace", "--cluster", "a", "--out", "out", "--memory", "1GB", "--scratch", "spill")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out/a_res_micros_requested.json").read_text() == f'{{"cpu-4":{2 * HOUR},"ram-4":{HOUR}}}'
    usage = json.loads((tmp_path / "out/a_usage.json").read_text())
    assert (usage["format"], usage["partial"], usage["tasks"]) == (1, True, {"4": 1})
    first = next(csv.DictReader((tmp_path / "out/a_usage.csv").read_text().splitlines()))
    assert list(first.values()) == ["a", "by_last_ending", "all", "4", "EVICT", "2.0", "1.0", "4.0", "true", ""]
    assert "EVICT" in done.stdout
    assert f"to {tmp_path / 'spill'}" in done.stderr
    assert "Warning: Partial: by their numbers, 1 shard is missing" in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "events.json, line 4: the event type is unknown"),
        (["--cluster", "../a"], "can't name a cluster"),
        (["--memory", "lots"], "--memory: 'lots' is not an amount"),
        (["--window-end", "5"], "The window can't end at 5"),
        (["--out", "events.json/below"], "The output folder events.json/below can't be written"),
    ],
)
def test_bad_input_gets_a_line_and_no_result(cli, tmp_path, options, cause):
    write(tmp_path / "events.json", json_lines([*ONE_TASK, at(12, 5)]))
    done = cli("trace", "events.json", "--cluster", "a", "--out", "out", *options)
    assert done.returncode == 2
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.glob("out/*"))
