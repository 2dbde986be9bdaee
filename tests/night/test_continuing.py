"""Nights that go on with an imported history, or with a renamed benchmark's."""

import json
from pathlib import Path

import pytest

from nightbench.settings.context import Context
from nightbench.store.index import load_history
from tests.made_up import latest_summary
from tests.readers import samples
from tests.readers.samples import data_js, save
from tests.repository import Repository

SUITE = 'testbed = "box"\n[suites.own]\ncommand = "cat out.txt > {result}"\npass_env = []\n'
GO = [{"name": "BenchmarkSum", "value": 90, "unit": "ns/op", "extra": "10 times\n4 procs"}]


def rule(match, was):
    return f'[[suites.own.rules]]\nmatch = "{match}"\nwas = "{was}"\n'


def tracks(rebuild=False):
    found = load_history(Context.open().store, rebuild=rebuild).tracks.values()
    return sorted((each.series.benchmark, each.values.tolist()) for each in found)


@pytest.fixture
def night(cli, configure, tmp_path):
    def run(output, rules=""):
        configure(SUITE + rules)
        save(Path("out.txt"), output)
        ran = cli("run")
        assert ran.returncode == 0, ran.stderr
        return latest_summary(tmp_path)["suites"]["own"]["warnings"]

    configure(SUITE)
    return run


@pytest.fixture(autouse=True)
def no_built_in_suites(monkeypatch):
    for name in ("KFP", "TRACE", "JOBLIB", "IPYPARALLEL", "TASKVINE"):
        monkeypatch.setenv(f"NIGHTBENCH_SUITES__{name}__ENABLED", "false")


def bring(cli, content, testbed="box"):
    assert cli("import", save(Path("data.js"), content), "--suite", "own", "--testbed", testbed).returncode == 0


def test_a_night_continues_gos_data_js_though_that_names_no_package_also_after_a_later_import(cli, night):
    printed = "pkg: example.org/m\nBenchmarkSum-4 \t10\t100 ns/op\n"
    bring(cli, data_js("go", GO, days=2))
    assert not night(printed)
    bring(cli, data_js("go", GO, days=3))
    assert not night(printed)
    assert tracks() == tracks(rebuild=True) == [("BenchmarkSum-4", [90e-9] * 3 + [100e-9] * 2)]


def test_a_night_continues_pytests_data_js_though_that_has_rates_and_no_parameters(cli, night):
    bring(cli, data_js("pytest", [{"name": "test_a[5]", "value": 4, "unit": "iter/sec"}]))
    result = samples.pytest_benchmark([0.25], "test_a[5]")
    result["benchmarks"][0]["params"] = {"size": 5}
    assert not night(result)
    assert tracks() == [("test_a[5]", [0.25, 0.25])]


def test_a_night_that_continues_nothing_shows_the_nearest_names_and_was_joins_them(cli, night):
    bring(cli, data_js("go", GO))
    printed = "BenchmarkSum-2 \t10\t90 ns/op\n"
    [warning] = night(printed)
    assert "none of its 1 imported series. Nearest: 'BenchmarkSum-4' was imported, and 'BenchmarkSum-2'" in warning
    assert not night(printed, rule("BenchmarkSum-2", "BenchmarkSum-4"))
    assert tracks() == [("BenchmarkSum-2", [90e-9]), ("BenchmarkSum-2", [90e-9] * 2)]


def test_the_warning_names_the_testbeds_if_those_differ(cli, night):
    bring(cli, data_js("go", GO), testbed="laptop")
    assert "on laptop was imported, and 'BenchmarkSum-4' on box" in night("BenchmarkSum-4 \t10\t90 ns/op\n")[0]


def test_a_series_outlasts_two_new_names_and_the_removal_of_their_rules(night):
    def csv(name):
        return f"benchmark,value\n{name}(1),5\n{name}(2),6\n"

    night(csv("read"))
    night(csv("read_file"), rule("read_file*", "read*"))
    assert not night(csv("load"), rule("read_file*", "read*") + rule("load*", "read_file*"))
    night(csv("load"))
    assert tracks() == tracks(rebuild=True) == [("load(1)", [5] * 4), ("load(2)", [6] * 4)]


def test_was_must_pair_names_one_to_one(cli, configure):
    configure(SUITE + rule("load*", "read"))
    ran = cli("run")
    assert (ran.returncode, "two whole names, or two beginnings" in ran.stderr) == (2, True)


class Printing(Repository):
    def write(self, cost, builds=True):
        name, size = cost
        script = f'[ "${{1:-{name}}}" = {name} ] && printf "benchmark,metric,unit,value\\n{name},size,B,{size}\\n"'
        save(self.folder / "measure.sh", script)


def test_a_renamed_benchmark_is_compared_with_its_earlier_name_and_bisected(cli, configure, tmp_path):
    project = Printing(tmp_path)
    first = project.commit("Start", ("read", 100))
    slow = project.commit("Grow", ("read", 200))
    project.commit("Rename", ("load", 200))
    commands = 'command = "sh measure.sh > {result}"\nbrief_command = "sh measure.sh {benchmarks} > {result}"\n'
    configure(f'[suites.own]\nrepo = "slowpoke"\n{commands}' + rule("load", "read"))
    found = json.loads(cli("compare", "own", "--base-ref", first, "--json").stdout)
    assert [(each["benchmark"], each["ratio"], each["verdict"]) for each in found["comparisons"]] == [
        ("load", 2, "worse")
    ]
    assert ([each["id"] for each in found["culprits"][0]["commits"]], found["one_sided"]) == ([slow], [])
