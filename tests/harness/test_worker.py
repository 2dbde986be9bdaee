import os
import textwrap
import time
from pathlib import Path

import psutil
import pytest

from nightbench.harness.deadline import Deadline, enforced
from nightbench.harness.processes import tree
from nightbench.harness.testbed import describe_testbed
from nightbench.model.errors import NightbenchError, TimedOut


def worker(body):
    Path("worker").mkdir()
    Path("worker/__init__.py").write_text(
        "import os, subprocess, time\ndef main(probe):\n" + textwrap.indent(body, "    ")
    )
    return Path("worker").absolute()


def test_warmups_are_kept_apart_and_printing_is_harmless(make_job):
    body = "print('noise'); probe.send('timed', **probe.time(lambda: None, samples=probe.request['n'], warmups=2))"
    (message,) = make_job().run_worker(worker(body), {"n": 3})
    assert (len(message["warmups"]), len(message["samples"])) == (2, 3)


def test_a_crash_keeps_what_was_sent(make_job):
    messages = make_job().run_worker(worker("probe.send('first'); print('last words', flush=True); os.abort()"), {})
    assert next(messages)["kind"] == "first"
    with pytest.raises(NightbenchError, match="killed by signal 6: last words"):
        next(messages)


def test_a_failing_case_loses_itself_alone(make_job):
    body = "with probe.case('bad'): 1 / 0\nprobe.send('next')"
    failure, following = make_job().run_worker(worker(body), {})
    assert (failure["benchmark"], failure["failed"], following["kind"]) == ("bad", True, "next")


def test_a_timeout_ends_the_whole_tree(make_job, space):
    body = """
stubborn = 'setsid sh -c "trap \\'\\' TERM; exec sleep 600" >/dev/null 2>&1 & echo $!'
orphan = subprocess.check_output(stubborn, shell=True)
scrubbed = subprocess.Popen(['/bin/sleep', '600'], env={})
probe.send('started', pids=[os.getpid(), int(orphan), scrubbed.pid])
time.sleep(600)"""
    messages = make_job(deadline=Deadline(4)).run_worker(worker(body), {}, grace=0.3)
    processes = [psutil.Process(pid) for pid in next(messages)["pids"]]
    with pytest.raises(TimedOut, match="Timed out after 4 s"):
        next(messages)
    assert [each for each in processes if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []
    assert tree(space.folder.name) == []


def test_code_in_this_process_is_interrupted_too():
    reading, _ = os.pipe()
    with pytest.raises(TimedOut), enforced(Deadline(0.1), grace=0):
        os.read(reading, 1)


def test_a_pause_after_the_deadline_stops_the_grace_too():
    over = Deadline(0)
    with enforced(over, grace=1), over.paused():
        time.sleep(1.5)
    assert over.overdue < 1


def test_every_installed_package_is_recorded(own_environment):
    assert own_environment.subject.packages["psutil"].version == psutil.__version__
    assert own_environment.subject.packages["pytest"].pin == f"pytest=={pytest.__version__}"


def test_a_cgroup_limit_makes_another_testbed(tmp_path):
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    (tmp_path / "memory.max").write_text(f"{2**29}\n")
    assert describe_testbed(root=tmp_path).name.endswith("-0.5c-0.5g")
    assert describe_testbed("named", root=tmp_path).name == "named"
