import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import get_args

import nibabel
import numpy as np
import pytest

from nightbench.harness.deadline import Deadline
from nightbench.harness.subjects import Subjects
from nightbench.model.errors import InputError
from nightbench.model.measurement import Measurement
from nightbench.model.profile import grown_frames
from nightbench.model.result import Note, Omission, Table
from nightbench.suites.contract import Draft, Selection
from nightbench.suites.joblib import SUITE
from nightbench.suites.joblib.plan import plan
from nightbench.suites.joblib.settings import DatasetName, JoblibSettings

TINY = {"shape": [50, 40], "second_length": 100, "size": 20, "tries": 1}
ONLY_DUMP_AND_LOAD = {"backends": [], "cached": [], "hashed": []}


def suite(**settings):
    return SUITE("joblib", JoblibSettings(**TINY | ONLY_DUMP_AND_LOAD | settings))


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def measured(events):
    return {(each.benchmark, each.metric.name): each for each in only(Measurement, events)}


def exactly(*pairs):
    return Selection(exactly=frozenset(pairs))


def test_every_dataset_and_strategy_makes_the_round_trip(make_job):
    generated = [name for name in get_args(DatasetName) if not name.startswith("object")]
    tested = suite(datasets=generated, mmap_modes=["r", "w+", "c"])
    events = list(tested.measure(make_job()))
    planned = plan(tested.settings, "smoke", Selection())
    assert not only(Omission, events)
    assert set(measured(events)) == {(case.benchmark, metric) for case in planned for metric in case.metrics}
    assert 16_000 < measured(events)["array/raw/dump", "file size"].value < 16_400
    assert any("w+ as r+" in note.text for note in only(Note, events))
    row = next(row for row in only(Table, events)[0].rows if row[:2] == ("array", "mmap-r, touched"))
    assert all(row)


def test_a_point_s_samples_come_from_several_passes_over_all_benchmarks(make_job):
    job = make_job(preset="nightly", selection=Selection(("array/raw/dump", "array/raw/load")))
    events = list(suite(tries=5).measure(job))
    drafts = [each.measurement for each in only(Draft, events) if each.measurement.metric.name == "time"]
    assert [(each.benchmark[-4:], len(each.samples)) for each in drafts] == [
        (name, samples) for samples in (2, 4, 5) for name in ("dump", "load")
    ]
    timing = measured(events)["array/raw/load", "time"]
    assert (len(timing.warmups), len(timing.samples), len(only(Measurement, events))) == (3, 5, 5)
    assert "±" in only(Table, events)[0].rows[0][3]


def test_peak_memory_repeats_and_tells_a_touched_map_from_an_untouched_one(make_job):
    names = ["raw/load", "zlib-3/dump", "mmap-r/load-touched", "mmap-r/load"]
    job = make_job(brief=True, selection=exactly(*((f"array/{name}", "peak memory") for name in names)))
    runs = [measured(suite(shape=[2000, 1000]).measure(job)) for _ in range(2)]
    first, second = ([run[f"array/{name}", "peak memory"].value for name in names] for run in runs)
    assert first[:3] == pytest.approx(second[:3], rel=0.05)
    assert [first[0], first[2]] == pytest.approx([16e6, 16e6], rel=0.1)
    assert first[3] < 4e6


def test_a_brief_round_gives_what_was_asked_with_the_parameters_of_a_night(make_job):
    (brief,) = suite().measure(make_job(brief=True, selection=exactly(("array/zlib-3/load", "time"))))
    night = measured(suite().measure(make_job(selection=Selection(("array/zlib-3/load",)))))
    assert brief.parameters == night["array/zlib-3/load", "time"].parameters


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="needs a tmpfs at /dev/shm")
def test_loads_that_are_not_cold_say_so_and_join_another_series(make_job):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        abandoned = Path(folder, "nightbench-joblib/killed")
        abandoned.mkdir(parents=True)
        events = list(suite(folder=folder).measure(make_job(selection=Selection(("array/raw/load-cold",)))))
        assert [path.name for path in abandoned.parent.iterdir()] == [".lock"]
    assert only(Measurement, events)[0].parameters["cold"] is False
    assert "tmpfs" in only(Note, events)[0].text
    assert "(not cold)" in only(Table, events)[0].rows[0][4]


def test_a_case_too_big_for_the_machine_is_skipped_with_the_reason(make_job):
    job = make_job(selection=Selection(("array/raw/dump", "dict-strings/raw/dump")))
    events = list(suite(shape=[10**7, 10**7]).measure(job))
    (omission,) = only(Omission, events)
    assert (omission.benchmark, omission.failed) == ("array/raw/dump", False)
    assert "MB of memory" in omission.reason
    assert ("dict-strings/raw/dump", "time") in measured(events)


def test_images_in_both_orders_and_a_missing_one(make_job, tmp_path):
    voxels = np.random.default_rng(0).random((8, 9, 10)).astype("f4")
    voxels[0, 0, 0] = np.nan
    nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4)), tmp_path / "atlas.nii.gz")
    tested = suite(datasets=[], nifti=["atlas.nii.gz", "gone.nii"])
    events = list(tested.measure(make_job()))
    assert {name.split("/")[0] for name, _ in measured(events)} == {"nifti-atlas-C", "nifti-atlas-F"}
    assert {(each.benchmark[:10], each.failed) for each in only(Omission, events)} == {("nifti-gone", True)}
    with pytest.raises(InputError, match=r"gone\.nii"):
        tested.diagnose(make_job())


def test_a_joblib_that_loses_data_is_caught(make_job, own_environment, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/joblib.py").write_text(
        "def dump(value, file, compress): open(file, 'w').close()\ndef load(file, mmap_mode=None): return {}\n"
    )
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={tmp_path}/broken exec {own_environment.python} "$@"\n')
    python.chmod(0o755)
    job = make_job(environment=replace(own_environment, python=python), selection=Selection(("dict-strings/raw/*",)))
    events = list(suite().measure(job))
    assert len(events) == 4
    assert all(each.failed and "differs from what it dumped" in each.reason for each in events)


def test_profiles_of_two_releases_blame_the_unpickler(shared_environments, make_job, space, tmp_path):
    subjects = Subjects(tmp_path / "home", space, Deadline(600))
    profiles = []
    for version in ("1.5.3", "1.6.0"):
        environment = subjects.prepare([f"joblib=={version}"], ["numpy"])
        job = make_job(environment=environment, selection=exactly(("object-array/raw/load", "time")))
        profiles += suite().profile(job)
    assert {stack.split(";")[0] for each in profiles for stack, n in each.stacks.items() if n > 20} == {
        "load (joblib/numpy_pickle.py)"
    }
    assert all(each.frame.endswith("(pickle.py)") for each in grown_frames(*profiles, limit=3))
