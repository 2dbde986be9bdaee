import json
import shutil

import pytest
from matplotlib.image import imread

from nightbench.cli.vine import command
from nightbench.model.errors import InputError
from nightbench.suites.taskvine.suite import SAMPLE
from tests.suites.taskvine.logs import ROWS, plain_reading, text

CHARTS = [
    *("workers", "workers-accum", "workers-disk", "tasks", "tasks-capacities", "tasks-accum"),
    *("time-manager", "time-workers", "transfer", "times-stacked"),
]


def test_ten_charts_and_a_summary_beside_the_log(cli, tmp_path):
    shutil.copy(SAMPLE, "performance")
    done = cli("vine", "performance")
    assert (done.returncode, done.stderr) == (0, "")
    assert {path.name for path in tmp_path.glob("*.svg")} == {f"performance.{name}.svg" for name in CHARTS}
    summary = json.loads((tmp_path / "performance.summary.json").read_text())
    assert (summary["final"], summary["peak"]) == plain_reading(SAMPLE.read_text())


def test_every_flag_and_a_log_that_lacks_columns(cli, tmp_path):
    (tmp_path / "log").write_text(text())
    done = cli("vine", "-o", "out/a", "-r", "5:70", "-s", "2", "-u", "s", "-T", "png", "-g", "803,402", "-Dl", "log")
    assert (done.returncode, done.stderr) == (0, "")
    assert imread(tmp_path / "out/a.workers.png").shape[:2] == (402, 803)
    assert not (tmp_path / "out/a.transfer.png").exists()
    assert "The chart transfer is left out: the log has no bytes_sent, bytes_received." in done.stdout
    assert "MIN:MAX" in cli("vine", "-h").stdout


@pytest.mark.filterwarnings("error")
def test_a_log_of_one_row(tmp_path):
    (tmp_path / "log").write_text(text(ROWS[:1]))
    command(tmp_path / "log", logarithmic=True)
    assert json.loads((tmp_path / "log.summary.json").read_text())["throughput"] is None


def test_a_refusal_is_one_line_and_writes_nothing(cli, tmp_path):
    (tmp_path / "log").write_text(text([]))
    done = cli("vine", "log")
    assert (done.returncode, done.stderr) == (2, "nightbench: log has a header but no rows: did the manager start?\n")
    assert not list(tmp_path.glob("log.*"))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"span": "5"}, "not a range"),
        ({"span": "9:2"}, "not a range"),
        ({"span": "nan:"}, "not a range"),
        ({"sample": 0}, "not a period"),
        ({"unit": "GB"}, "not a unit"),
        ({"kind": "doc"}, "not a format"),
        ({"size": "640"}, "not a size"),
        ({"size": "1,1"}, "not a size"),
        ({"prefix": f"{SAMPLE}/below"}, "can't be written"),
    ],
)
def test_bad_options(options, complaint):
    with pytest.raises(InputError, match=complaint):
        command(SAMPLE, **{"prefix": "out"} | options)
