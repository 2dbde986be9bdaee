import subprocess
import sys
import time

import psutil
import pytest

from nightbench.harness.processes import tree, workspace
from nightbench.model.errors import TimedOut
from nightbench.model.measurement import Measurement
from nightbench.model.profile import Profile
from nightbench.model.result import Note, Omission, Table
from nightbench.suites.contract import Artifact, Draft, Selection
from nightbench.suites.ipyparallel import SUITE
from nightbench.suites.ipyparallel.settings import IpyparallelSettings
from nightbench.suites.ipyparallel.worker.workloads import WORKLOADS, Outcome


def suite(**settings):
    return SUITE("ipyparallel", IpyparallelSettings(**{"views": []} | settings))


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def endless():
    """Its first benchmark ends soon, and the second takes minutes."""
    return suite(engines=1, tasks=[1, 20_000], tries=5)


def test_the_four_workloads_on_a_real_cluster(make_job, space):
    events = list(suite(tasks=[8], data_bytes=[1000], arguments=[3], tries=1).measure(make_job()))
    assert not only(Omission, events)
    value = {(each.benchmark, each.metric.name): each.value for each in only(Measurement, events)}
    tasks = {
        "many-empty-tasks/8": 8,
        "many-empty-tasks-non-blocking/8": 8,
        "tasks-with-large-data/1000": 10,
        "echo-many-arguments/3": 16,
    }
    for name, amount in tasks.items():
        assert value[name, "task rate"] * value[name, "time"] == pytest.approx(amount)
        assert 0 < value[name, "latency"] <= value[name, "time"]
    large = "tasks-with-large-data/1000"
    assert value[large, "throughput"] * value[large, "time"] == pytest.approx(20_000)
    assert only(Measurement, events)[0].parameters == {"engines": 2}
    assert len(only(Table, events)[0].rows) == 4
    assert only(Artifact, events)[0].content.startswith(b"\x89PNG")
    assert not tree(space.folder.name)


def test_the_client_and_the_task_scheduler_are_profiled(make_job):
    events = list(suite(engines=1).profile(make_job(selection=Selection(("many-empty-tasks/*",)))))
    if any("ptrace" in note.text for note in only(Note, events)):
        pytest.skip(events[0].text)
    client, scheduler = only(Profile, events)
    assert (client.benchmark, client.process, scheduler.process) == ("many-empty-tasks/100", "client", "scheduler")
    assert any("(ipyparallel/client/view.py)" in stack for stack in client.stacks)
    assert any("(ipyparallel/controller/task_scheduler.py)" in stack for stack in scheduler.stacks)
    assert "nightbench" not in client.folded()


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_wrong_or_missing_result_is_noticed(name):
    workload = WORKLOADS[name](None, 3)
    workload.check(Outcome(workload.sent, float))
    with pytest.raises(ValueError, match="results"):
        workload.check(Outcome(workload.sent[1:], float))
    with pytest.raises(ValueError, match="task 0 did not"):
        workload.check(Outcome([-1, *workload.sent[1:]], float))


def test_a_cluster_listens_on_loopback_and_a_dead_engine_costs_one_benchmark(make_job, space):
    events = endless().measure(make_job())
    next(event for event in events if isinstance(event, Draft))
    members = tree(space.folder.name)
    sockets = [each for member in members for each in member.net_connections() if each.status == psutil.CONN_LISTEN]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    next(member for member in members if "ipyparallel.engine" in member.cmdline()).kill()
    lost, draft = (next(event for event in events if isinstance(event, kind)) for kind in (Omission, Draft))
    assert (lost.benchmark, lost.failed) == ("many-empty-tasks/20000", True)
    assert "engine 0 died" in lost.reason
    assert draft.measurement.benchmark == "many-empty-tasks-non-blocking/1"
    assert not {*members} & {*tree(space.folder.name)}
    events.close()
    assert not tree(space.folder.name)


def test_nothing_outlives_a_timeout(make_job, space):
    job = make_job()
    events = endless().measure(job)
    next(event for event in events if isinstance(event, Draft))
    assert len(tree(space.folder.name)) > 5
    object.__setattr__(job.deadline, "seconds", 0)  # time is up now, however long the cluster took to start
    with pytest.raises(TimedOut):
        list(events)
    assert not tree(space.folder.name)


def test_the_next_run_reaps_what_a_kill_left(configure, tmp_path):
    configure("[suites.ipyparallel]\nengines = 1\ntasks = [20000]\n")
    command = [sys.executable, "-m", "nightbench", "run", "ipyparallel"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as night:
        next(line for line in night.stderr if "measuring many-empty-tasks" in line)
        members = psutil.Process(night.pid).children(recursive=True)
        night.kill()
    client = next(member for member in members if "probe.py" in " ".join(member.cmdline()))
    client.kill()
    time.sleep(0.2)
    home = tmp_path / ".nightbench"

    def survivors():
        return [each for each in members if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]

    left = len(survivors())
    with workspace(home):
        assert (left > 5, survivors()) == (True, [])
