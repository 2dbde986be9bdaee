import pytest

from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import tree
from nightbench.harness.subjects import Subjects
from nightbench.model.measurement import Measurement
from nightbench.model.result import Omission, Table
from nightbench.suites.contract import Selection, Turn
from nightbench.suites.joblib import SUITE
from nightbench.suites.joblib.settings import JoblibSettings
from nightbench.suites.joblib.workloads import plan_workloads
from tests.suites.planted import environment_with

TINY = {"datasets": [], "hashed": ["dict-strings"], "shape": [500, 400], "size": 20, "tasks": 20, "tries": 1}


def measure(job, **settings):
    return list(SUITE("joblib", JoblibSettings(**TINY | settings)).measure(job))


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def names(preset, **settings):
    return [case.benchmark for case in plan_workloads(JoblibSettings(**settings), preset, Selection())]


def test_smoke_has_one_case_of_each():
    assert names("smoke") == [
        "hash/list-arrays",
        "memory/numbers/hit",
        "memory/numbers/miss",
        "parallel/loky/tasks",
        "parallel/threading/tasks",
        "parallel/multiprocessing/tasks",
        "parallel/loky/start",
        "parallel/loky/large-array",
        "parallel/threading/generator",
    ]


def test_settings_leave_out_back_ends_and_families():
    assert names("nightly", backends=["threading"], cached=[], hashed=[]) == [
        "parallel/threading/tasks",
        "parallel/threading/generator",
    ]


def test_every_workload_runs_on_every_back_end_that_has_it(make_job):
    events = measure(make_job(preset="nightly"))
    assert not only(Omission, events)
    value = {(each.benchmark, each.metric.name): each.value for each in only(Measurement, events)}
    planned = plan_workloads(JoblibSettings(**TINY), "nightly", Selection())
    assert set(value) == {(case.benchmark, metric.name) for case in planned for metric in case.metrics}
    for name, amount in {
        "parallel/loky/tasks": 20,
        "parallel/loky/batched-tasks": 200,
        "memory/numbers/hit": 50,
    }.items():
        assert value[name, "time each"] * amount == pytest.approx(value[name, "time"])
    assert 0 < value["parallel/loky/generator", "first result"] <= value["parallel/loky/generator", "time"]
    assert [row[0] for row in only(Table, events)[0].rows] == [case.benchmark for case in planned]


def test_no_worker_is_left_to_disturb_the_next_benchmark(make_job, space):
    job = make_job(selection=Selection(("parallel/loky/tasks", "parallel/threading/tasks")), brief=True, in_turns=True)
    workers = {
        event.benchmark: sum("popen_loky" in " ".join(each.cmdline()) for each in tree(space.folder.name))
        for event in SUITE("joblib", JoblibSettings(**TINY)).measure(job)
        if isinstance(event, Turn) and event.step == 1
    }
    assert workers == {"parallel/loky/tasks": 2, "parallel/threading/tasks": 0}


@pytest.mark.parametrize(
    ("benchmark", "file", "function", "line", "reason"),
    [
        ("hash/*", "hashing.py", "hash", "return 'same'", "different data the same hash"),
        ("hash/*", "hashing.py", "hash", "return __import__('uuid').uuid4().hex", "equal data different hashes"),
        ("memory/*/hit", "memory.py", "_is_in_cache_and_valid", "return False", "ran the function 50 times, and not 0"),
        ("memory/*/miss", "_store_backends.py", "load_item", "return -1", "what Memory gave back differs"),
        (
            "parallel/threading/*",
            "parallel.py",
            "delayed",
            "function = {'neg': abs}.get(function.__name__, function)",
            "each task's result",
        ),
        (
            "*/large-array",
            "numpy_pickle.py",
            "write_array",
            "array = array * 2",
            "differs from the one that they were sent",
        ),
    ],
)
def test_a_wrong_result_fails_the_benchmark(
    make_job, own_environment, tmp_path, benchmark, file, function, line, reason
):
    environment = environment_with(own_environment, tmp_path, f"joblib/{file}", function, line)
    events = measure(make_job(environment=environment, selection=Selection((benchmark,))))
    assert events
    assert all(isinstance(each, Omission) and each.failed and reason in each.reason for each in events), events


def test_a_back_end_that_falls_back_to_one_process_is_skipped(make_job, monkeypatch):
    monkeypatch.setenv("JOBLIB_MULTIPROCESSING", "0")
    events = measure(make_job(selection=Selection(("parallel/loky/*",))))
    assert [(each.failed, "can't use loky here" in each.reason) for each in events] == [(False, True)] * 3


def test_joblib_1_2_skips_the_generator_and_runs_the_rest(shared_environments, make_job, space, tmp_path):
    environment = Subjects(tmp_path / "home", space, Deadline(600)).prepare(["joblib==1.2.0"], ["numpy"])
    events = measure(make_job(environment=environment))
    (omission,) = only(Omission, events)
    assert (omission.benchmark, omission.failed) == ("parallel/threading/generator", False)
    assert omission.reason == 'joblib 1.2.0 lacks return_as="generator", which came in 1.3'
    assert len({each.benchmark for each in only(Measurement, events)}) == 8
