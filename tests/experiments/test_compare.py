import json
import shlex
from pathlib import Path

import pytest

import nightbench
from nightbench.experiments.compare import compare
from nightbench.experiments.explaining import Profiles
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.model.experiment import Comparison
from nightbench.settings.context import Context
from tests.repository import Repository

BENCH = """
import json, sys
{}
results = [{{"command": name, "mean": cost, "times": [cost], "exit_codes": [0]}} for name, cost in costs.items()]
with open(sys.argv[1], "w") as file: json.dump({{"results": results}}, file)
"""


@pytest.fixture
def costs(configure, tmp_path):
    """A suite whose result is worked out from its subject, so that it has no noise."""

    def declare(code):
        (tmp_path / "bench.py").write_text(BENCH.format(code))
        configure('[suites.costs]\ncommand = ["python", "-I", "bench.py", "{result}"]')
        return Context.open()

    return declare


def test_joblib_1_6_is_the_only_culprit_of_slow_object_loads(cli, shared_environments):
    base = ["--base", "joblib==1.5.3", "--base", "six==1.16.0", "--base", "idna==3.9"]
    head = ["--head", "joblib==1.6.0", "--head", "six==1.17.0", "--head", "idna==3.10"]
    only = ["--only", "object-array/raw/load", "--only", "array/raw/load"]
    ran = cli("compare", "joblib", *base, *head, *only, "--minimum-effect", "0.5", "--budget", "10m", "--json")
    assert ran.returncode == 3, ran.stderr
    found = json.loads(ran.stdout)
    times = {each["benchmark"]: each for each in found["comparisons"] if each["metric"] == "time"}
    assert times["object-array/raw/load"]["verdict"] == "worse"
    assert times["array/raw/load"]["verdict"] != "worse"
    (culprit,) = found["culprits"]
    assert (culprit["package"], culprit["base"], culprit["head"]) == ("joblib", "1.5.3", "1.6.0")
    assert all("pickle.py" in each["frame"] for each in culprit["frames"][:3])
    assert (culprit["lines"][0]["function"], culprit["lines"][0]["file"]) == (
        "NumpyArrayWrapper.read_array",
        "joblib/numpy_pickle.py",
    )
    assert "_Unpickler" in Path(found["flame_graphs"][0]).read_text()


def test_joblib_1_5_dumps_byte_strings_better_than_1_4(context, shared_environments):
    found = compare(
        context, "joblib", ["joblib==1.4.2"], ["joblib==1.5.3"], only=["object-bytes/raw/dump"], minimum_effect=0.3
    )
    assert {each.metric: each.verdict for each in found.comparisons}["time"] == "better"


@pytest.mark.parametrize("broken", [None, 8, 10])
def test_the_slow_commit_among_16_is_found(costs, cli, tmp_path, broken):
    context, repository = costs("import slowpoke; costs = {'work': slowpoke.COST}"), Repository(tmp_path)
    commits = [repository.commit(f"Change {n}", 1.5 if n >= 11 else 1, builds=n != broken) for n in range(17)]
    found = compare(context, "costs", [repository.at(commits[0])], [repository.at(commits[-1])])

    (culprit,) = found.culprits
    assert [each.title for each in culprit.commits] == (["Change 10", "Change 11"] if broken == 10 else ["Change 11"])
    assert [f"Change {broken}" in note and "will not build" in note for note in found.notes] == (
        [True] if broken else []
    )
    if broken is None:
        again = cli(*shlex.split(culprit.command)[1:])
        assert again.returncode == 3
        assert f"commit {commits[11][:10]}" in again.stdout


@pytest.fixture
def two_packages(tmp_path):
    repositories = [Repository(tmp_path, name) for name in ("left", "right")]
    return [[each.at(each.commit(f"Cost {cost}", cost)) for each in repositories] for cost in (1, 2)]


def test_each_slowdown_gets_its_own_culprit(costs, two_packages):
    context = costs("import left, right; costs = {'a': left.COST, 'b': right.COST, 'c': 1}")
    found = compare(context, "costs", *two_packages)
    assert {each.package: each.cases for each in found.culprits} == {
        "left": (("a", "time"),),
        "right": (("b", "time"),),
    }


def test_it_says_so_when_no_single_package_explains_it(costs, two_packages):
    found = compare(costs("import left, right; costs = {'a': min(left.COST, right.COST)}"), "costs", *two_packages)
    assert found.culprits == ()
    assert found.notes == ("No single package explains a: it slows down with left, right together.",)


def test_running_out_of_time_is_inconclusive_and_said(costs, two_packages):
    context = costs("import random, time; time.sleep(0.2); costs = {'a': random.uniform(1, 9)}")
    found = compare(context, "costs", *two_packages, budget=5, minimum_effect=0.001, find_cause=False)
    assert found.notes[0].startswith("The budget ran out after")


def test_a_suite_without_a_subject_is_refused(cli):
    ran = cli("compare", "taskvine", "--base", "a", "--head", "b")
    assert (ran.returncode, "has no subjects to compare" in ran.stderr) == (2, True)


def test_two_series_with_one_name_are_compared_apart(configure, tmp_path, two_packages):
    rows = "benchmark,metric,unit,target,value\\nload,time,s,left,{left.COST}\\nload,time,s,right,1"
    (tmp_path / "bench.py").write_text(f"import sys, left; open(sys.argv[1], 'w').write(f'{rows}')")
    configure('[suites.costs]\ncommand = ["python", "-I", "bench.py", "{result}"]')
    found = nightbench.compare("costs", two_packages[0][0], two_packages[1][0])
    assert {each.benchmark: each.verdict for each in found.comparisons} == {
        "load ⟨left⟩": "worse",
        "load ⟨right⟩": "same",
    }
    assert "--only load --base" in found.culprits[0].command


@pytest.mark.parametrize("others", ["{}", "{'sound': 1}"])
def test_a_benchmark_that_fails_on_the_head_alone_is_a_failure(costs, cli, tmp_path, others):
    fails = "import atexit, os; atexit.register(lambda: (os.write(2, b'\\x1b]0;title\\x07It broke'), os._exit(1)))"
    costs(f"import slowpoke\ncosts = {others}\nif slowpoke.COST: costs['work'] = 1\nelse: {fails}")
    repository = Repository(tmp_path)
    base, head = (repository.at(repository.commit("Change", cost)) for cost in (1, 0))
    ran = cli("compare", "costs", "--base", base, "--head", head)
    assert ran.returncode == 1
    assert "work runs on the base and fails on the head: The command exited with code 1: It broke" in ran.stderr


def test_a_joblib_slowdown_in_memory_is_explained_by_allocations(context, space):
    bench = Bench(context, context.settings.suite("joblib"), "smoke", space, Deadline(600))
    side, profiles = BuiltSubject(bench, bench.configured_subject()), Profiles()
    figures = {"base": 1, "head": 2, "ratio": 2, "interval": None, "verdict": "worse", "rounds": 6}
    metrics = (
        Comparison(benchmark="array/raw/load", metric=name, unit="B", **figures)
        for name in ("peak memory", "file size")
    )
    (pair,) = profiles.add("", lambda: [side, side], list(metrics))
    assert "read_array (joblib/numpy_pickle.py)" in max(pair.head.stacks, key=pair.head.stacks.get)
    assert profiles.lacking == {"other": "profiles show time and memory, and this is the file size"}
