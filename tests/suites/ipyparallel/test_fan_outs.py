from typing import get_args
from unittest.mock import Mock

import pytest

from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import tree
from nightbench.harness.subjects import Subjects
from nightbench.model.measurement import Measurement
from nightbench.model.result import Omission, Table
from nightbench.suites.contract import Artifact, Selection
from nightbench.suites.ipyparallel import SUITE
from nightbench.suites.ipyparallel.settings import IpyparallelSettings, View
from nightbench.suites.ipyparallel.worker.fan_outs import FanOut
from nightbench.suites.ipyparallel.worker.workloads import Outcome


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def test_every_view_is_timed_on_a_cluster_that_grows(make_job, space):
    settings = IpyparallelSettings(engines=1, engine_counts=[2, 1], tries=1)
    job = make_job(preset="nightly", selection=Selection(("*/*/*", "many-empty-tasks/10")))
    events = list(SUITE("ipyparallel", settings).measure(job))
    assert not only(Omission, events)
    first, *times = (each for each in only(Measurement, events) if each.metric.name == "time")
    assert (first.benchmark, first.parameters) == ("many-empty-tasks/10", {"engines": 1})
    assert [each.benchmark for each in times] == [
        f"{view}/{fan_out}/{engines}"
        for engines in (1, 2)
        for fan_out in ("empty-tasks", "large-data")
        for view in get_args(View)
    ]
    table = only(Table, events)[1]
    assert (table.columns[2:], len(table.rows), all(map(all, table.rows))) == (("1 engine", "2 engines"), 8, True)
    assert [each.file for each in only(Artifact, events)] == ["scaling.png", "engines.png"]
    assert not tree(space.folder.name)


@pytest.mark.parametrize(
    ("view", "first", "error"),
    [
        ("broadcast", (11, -1), "task 0 did not"),
        ("broadcast", (12, 0), "not every engine"),
        ("load-balanced", (13, 0), "outside the view"),
    ],
)
def test_a_wrong_result_or_engine_is_noticed(view, first, error):
    workload = FanOut(Mock(), view, "empty-tasks", {0: 11, 1: 12})
    results = [(pid, value) for value in workload.values for pid in (11, 12)]
    workload.check(Outcome(results, float))
    with pytest.raises(ValueError, match=error):
        workload.check(Outcome([first, *results[1:]], float))


def test_a_release_without_clusters_is_skipped_with_the_reason(shared_environments, make_job, space, tmp_path):
    environment = Subjects(tmp_path / "home", space, Deadline(600)).prepare(
        ["ipyparallel==6.3.0", "ipython<9"], ["numpy"]
    )
    job = make_job(environment=environment, selection=Selection(("broadcast/*/2",)))
    (omission,) = only(Omission, SUITE("ipyparallel", IpyparallelSettings()).measure(job))
    assert not omission.failed
    assert omission.reason == "ipyparallel 6.3.0 lacks Cluster and the broadcast view, which came in 7.0"
