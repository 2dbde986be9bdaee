"""A sleep in the real joblib's dispatch, or in the real ipyparallel's broadcast scheduler, is found and named."""

import json

import pytest

from nightbench.model.profile import Profile, own_time
from nightbench.suites.contract import Selection
from tests.suites.planted import environment_with, plant, repository_of

DISPATCH = "joblib/parallel.py", "_dispatch", "__import__('time').sleep(0.003)"
IN_THE_WORKER = "joblib/parallel.py", "__call__", "__import__('time').sleep(0.003)"
BROADCAST = "ipyparallel/controller/broadcast_scheduler.py", "send_to_sub_schedulers", "__import__('time').sleep(0.1)"


@pytest.mark.parametrize(
    ("planted", "benchmark", "process"),
    [
        (DISPATCH, "parallel/loky/tasks", "process"),
        (IN_THE_WORKER, "parallel/multiprocessing/tasks", "workers"),
        (BROADCAST, "broadcast/empty-tasks/2", "broadcast schedulers"),
    ],
)
def test_the_frame_that_sleeps_is_the_largest_of_all_processes(
    context, make_job, own_environment, tmp_path, planted, benchmark, process
):
    file, function, _ = planted
    job = make_job(environment=environment_with(own_environment, tmp_path, *planted), selection=Selection((benchmark,)))
    events = list(context.settings.suite(file.partition("/")[0]).profile(job))
    profiles = [each for each in events if isinstance(each, Profile)]
    if not profiles and "ptrace" in events[0].text:
        pytest.skip(events[0].text)
    _, where, frame = max((time, each.process, frame) for each in profiles for frame, time in own_time(each).items())
    assert where == process
    assert frame.endswith(f"{function} ({file})")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("planted", "settings", "slowed"),
    [
        (DISPATCH, 'datasets = ["array"]\nlevels = [0]\nmmap_modes = []\ntasks = 100', "parallel/"),
        (BROADCAST, "tasks = [10]\ndata_bytes = []\narguments = []\nengine_counts = [2]", "broadcast/"),
    ],
    ids=["joblib", "ipyparallel"],
)
def test_compare_reports_only_what_the_sleep_slows_and_names_its_frame(
    cli, configure, tmp_path, planted, settings, slowed
):
    file, function, line = planted
    suite = file.partition("/")[0]
    repository = repository_of(suite, tmp_path)
    repository.git("add", ".")
    repository.git("commit", "--quiet", "--no-gpg-sign", "-m", "The release")
    plant(repository.folder / file, function, line)
    repository.git("commit", "--quiet", "--no-gpg-sign", "-am", "Sleep")
    configure(f'[suites.{suite}]\nsubject = ["./{suite}"]\n{settings}')

    ran = cli("compare", suite, "--base-ref", "HEAD^", "--head-ref", "HEAD", "--minimum-effect", "1", "--json")
    assert ran.returncode == 3, ran.stderr
    found = json.loads(ran.stdout)
    assert {each["benchmark"].startswith(slowed) for each in found["comparisons"] if each["verdict"] == "worse"} == {
        True
    }
    assert any(not each["benchmark"].startswith(slowed) for each in found["comparisons"])
    (culprit,) = found["culprits"]
    assert [each["title"] for each in culprit["commits"]] == ["Sleep"]
    assert culprit["frames"][0]["frame"].endswith(f"{function} ({file})")
