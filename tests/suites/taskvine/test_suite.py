import gzip
import os

import pytest

from nightbench.model.measurement import Measurement
from nightbench.model.result import Note, Omission
from nightbench.suites.contract import Artifact, Remember
from nightbench.suites.taskvine import SUITE
from nightbench.suites.taskvine.sources import source_name
from nightbench.suites.taskvine.suite import TaskvineSettings
from tests.suites.taskvine.logs import text


def log(done):
    return text([(0, 0), (10, done)], "# timestamp tasks_done")


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def throughput(events):
    return [(each.samples, each.repeated) for each in only(Measurement, events) if each.metric.name == "throughput"]


@pytest.fixture
def night(make_job):
    memory = {}

    def run(**settings):
        events = list(SUITE("taskvine", TaskvineSettings(**settings)).measure(make_job(memory=dict(memory))))
        memory.update({each.key: each.value for each in only(Remember, events)})
        return events

    return run


@pytest.fixture
def manager_ran(tmp_path):
    def write(day, content):
        file = tmp_path / f"blast/vine-run-info/day{day}/vine-logs/performance"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(file, (day, day))
        for other in ("debug", "performance.tasks.svg", "performance.summary.json"):
            file.with_name(other).write_text("no log")

    return write


def test_with_no_logs_the_sample_is_charted_and_labelled(night):
    events = night()
    assert {each.target.label for each in only(Measurement, events)} == {"sample"}
    assert len({each.file for each in only(Artifact, events) if each.content.startswith(b"\x89PNG")}) == 10


def test_only_a_new_log_is_a_new_point(night, manager_ran, tmp_path):
    manager_ran(1, log(10))
    manager_ran(2, log(20))
    (tmp_path / "blast/vine-run-info/most-recent").symlink_to("day2")
    assert throughput(night(logs="blast")) == [((2, 1), False)]
    again = night(logs="blast")
    assert throughput(again) == [((2,), True)]
    assert len(only(Artifact, again)) == 2
    manager_ran(3, gzip.compress(log(20).encode()))
    assert throughput(night(logs="blast")) == [((2,), True)]
    manager_ran(4, log(40))
    assert throughput(night(logs="blast")) == [((4,), False)]


def test_a_bad_log_or_source_loses_only_itself(night, manager_ran):
    manager_ran(1, log(10))
    manager_ran(2, "hello\n")
    events = night(logs=["blast/*/*/vine-logs/perf*", "nowhere"])
    assert [(each.benchmark, each.failed) for each in only(Omission, events)] == [("blast", True), ("nowhere", True)]
    assert throughput(events) == [((1,), False)]


def test_newest_and_min_age(night, manager_ran, tmp_path):
    for day in (1, 2, 3):
        manager_ran(day, log(10 * day))
    (tmp_path / "blast/live.stats").write_text(log(99))
    events = night(logs="blast", newest=1, min_age="1h")
    assert throughput(events) == [((3,), False)]
    assert "2 older logs unread" in only(Note, events)[0].text


def test_logs_on_s3(night, s3):
    bucket = s3.url.removeprefix("s3://")
    for key, done in (("a/1/performance.gz", 10), ("a/1/debug", 0), ("ab/performance", 20), ("c/run.txt", 30)):
        s3.client.put_object(Bucket=bucket, Key=key, Body=gzip.compress(log(done).encode()))
    sources = [f"{s3.url}/a", f"{s3.url}/ab/performance", f"{s3.url}/c/*.txt"]
    assert throughput(night(logs=sources)) == [((1,), False), ((2,), False), ((3,), False)]
    assert throughput(night(logs=sources)) == [((1,), True), ((2,), True), ((3,), True)]
    assert "does not exist" in only(Omission, night(logs=f"{s3.url}-absent/a"))[0].reason


@pytest.mark.parametrize(
    ("source", "name"),
    [("/w/blast/vine-run-info/*/vine-logs/performance", "blast"), ("s3://b/x/montage.stats.gz", "montage")],
)
def test_a_source_is_named_after_its_workflow(source, name):
    assert source_name(source) == name
