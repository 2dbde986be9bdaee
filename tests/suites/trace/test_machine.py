import logging
import os
import re
import shutil
import sys
from types import SimpleNamespace

import pytest

from nightbench.cli.bar import bars_on_a_terminal
from nightbench.model.errors import InputError
from nightbench.suites.trace import machine, progress
from nightbench.suites.trace.settings import parse_memory
from nightbench.suites.trace.spark import request as spark_request
from tests.suites.trace.reference import ONE_TASK, ONE_TASKS_TOTALS, json_lines, write


def test_a_second_try_keeps_what_the_first_one_read(run, engine, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(machine.Machine, "threads", 1)
    monkeypatch.setattr(spark_request, "EVENTS_A_THREAD", 1)
    caplog.set_level(logging.INFO, "nightbench")
    first = write(tmp_path / "trace/instance_events-00000.json", ONE_TASK[:2])
    second = write(tmp_path / "trace/instance_events-00001.json", json_lines(ONE_TASK[2:]) + b"{oops\n")
    with pytest.raises(InputError, match="corrupt"):
        run(tmp_path / "trace")

    # Were the first file read again, this would fail it: its size and time are as before, but not its events.
    facts = first.stat()
    first.write_bytes(first.read_bytes().replace(b"0.5", b"-.5"))
    os.utime(first, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    write(second, ONE_TASK[2:])
    assert run(tmp_path / "trace").by_last_ending == ONE_TASKS_TOTALS
    assert "Resuming: an earlier try read 1 of 2" in caplog.text
    assert not list((tmp_path / "home/scratch").glob("trace-*"))


def test_files_that_are_staged_join_those_that_are_not(run, engine, tmp_path):
    files = write(tmp_path / "first.json", ONE_TASK[:2]), write(tmp_path / "second.parquet.gz", ONE_TASK[2:])
    assert run(*files).by_last_ending == ONE_TASKS_TOTALS


def test_a_file_that_changed_since_the_first_try_is_read_again(run, tmp_path, monkeypatch):
    monkeypatch.setattr(machine.Machine, "threads", 1)
    write(tmp_path / "trace/a.json", [event._replace(cpus=0.125) for event in ONE_TASK[:2]])
    write(tmp_path / "trace/b.json", b"{oops\n")
    with pytest.raises(InputError, match="corrupt"):
        run(tmp_path / "trace")
    write(tmp_path / "trace/a.json", ONE_TASK[:2])
    write(tmp_path / "trace/b.json", ONE_TASK[2:])
    assert run(tmp_path / "trace").by_last_ending == ONE_TASKS_TOTALS


def test_it_says_what_it_will_read_and_refuses_a_disk_that_is_too_small(run, engine, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "nightbench")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(InputError, match=r"needs about .* of scratch space, .* has 10 B free"):
        run(write(tmp_path / "events.json", ONE_TASK))
    assert "in 1 file (about 3 events), and spilling about" in caplog.text


@pytest.mark.parametrize(("text", "size"), [("1GB", 10**9), ("1.5 g", 1_500_000_000), ("512MiB", 2**29)])
def test_memory_is_given_as_people_write_it(text, size):
    assert parse_memory(text) == size


@pytest.mark.parametrize(("text", "cause"), [("lots", "not an amount"), ("8", "too little")])
def test_other_memory_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_memory(text)


def test_progress_is_a_line_a_minute_in_a_log_and_a_bar_on_a_terminal(monkeypatch, caplog, capsys):
    caplog.set_level(logging.INFO, "nightbench")
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def read_some():
        with bars_on_a_terminal(), progress.Progress("Read", "file", 20, 0) as shown:
            for _ in range(13):
                clock.now += 10
                shown.advance()

    read_some()
    assert [line.partition(";")[0] for line in caplog.messages] == ["Read 6 of 20 files", "Read 12 of 20 files"]
    assert caplog.messages[1].endswith("about 80 s left")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    read_some()
    assert re.search(r"━.*Read 13 of 20 files; about 70 s left", capsys.readouterr().err)
    assert len(caplog.messages) == 2
