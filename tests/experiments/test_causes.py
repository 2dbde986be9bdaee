import json
import shlex
import sys
from pathlib import Path

import pytest

import nightbench
from tests.programs import another_python
from tests.repository import wheel

WRITES = "import sys, lib; open(sys.argv[1], 'w').write(f'benchmark,value,unit\\nwork,{%s},s\\nother,1,s')"


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path / "index"))
    return lambda name, *rest: wheel(tmp_path / "index", name, *rest)


@pytest.fixture
def suite(configure, index, monkeypatch):
    def declare(cost="lib.COST", more=""):
        monkeypatch.setenv("UV_CONFIG_FILE", str(Path("uv.toml").absolute()))
        Path("uv.toml").write_text("no-index = true")
        Path("bench.py").write_text(WRITES % cost)
        configure(f'[suites.toy]\nsubject = ["lib"]\ncommand = ["python", "-I", "bench.py", "{{result}}"]\n{more}')

    return declare


def test_the_first_bad_release_is_found_with_the_requirements_that_it_alone_has(suite, index, cli):
    suite()
    index("helper", "1", "")
    for minor in range(12):
        needs = ["helper"] if 4 <= minor < 9 else []
        index("lib", f"1.{minor}", "import helper\n" * len(needs) + f"COST = {2 if minor >= 5 else 1}", needs)
    ran = cli("compare", "toy", "--base", "lib==1.0", "--head", "lib", "--json")
    found = json.loads(ran.stdout)
    (culprit,) = found["culprits"]
    assert [culprit[key] for key in ("package", "base", "head", "first_bad")] == ["lib", "1.0", "1.11", "1.5"]
    assert found["notes"] == []
    assert "--only work --base lib==1.4 --head lib==1.5" in culprit["command"]


def test_a_release_that_adds_up_with_others_is_not_blamed_alone(suite, index):
    suite()
    for minor in range(8):
        index("lib", f"1.{minor}", f"COST = {1.1**minor}")
    (culprit,) = nightbench.compare("toy", "lib==1.0", "lib").culprits
    assert (culprit.first_bad, "no single release: it added up over 7" in str(culprit)) == (None, True)


def test_python_is_the_culprit_and_not_the_package_that_changed_with_it(suite, index, cli):
    python, version = another_python()
    cost = f"1 if sys.version_info[:2] == {sys.version_info[:2]} else 2"
    suite(cost)
    index("lib", "1.0", "")
    nightbench.run_suites("toy")
    suite(cost, f'python = "{version}"')
    index("lib", "1.1", "")
    (finding,) = nightbench.run_suites("toy").listed("new")
    assert [(each.package, each.head.startswith(version)) for each in finding.culprits] == [("python", True)]
    assert cli(*shlex.split(finding.command)[1:], "--no-cause").returncode == 3

    suite(cost)
    sides = [nightbench.compare("toy", "lib==1.0", "lib==1.1", head_set=f"python={python}", find_cause=False)]
    assert sides[0].worse
    built = {
        path.parents[3] / "bin/python": path
        for path in Path().absolute().glob(".nightbench/environments/*/lib/*/*/lib-*")
    }
    base = next(key for key, path in built.items() if "lib-1.0" in path.name and f"python{version}" not in str(path))
    head = next(key for key, path in built.items() if "lib-1.1" in path.name and f"python{version}" in str(path))
    assert [each.package for each in nightbench.compare("toy", str(base), str(head)).culprits] == ["python"]


WORK = """
import time
def harmless(): time.sleep(0.1)
def dawdle(): time.sleep(%s)
def hoard(): return bytearray(b"x") * %s
def work():
    kept = hoard(); harmless(); dawdle()
"""


def test_a_night_explains_a_commands_time_with_frames_and_its_memory_with_allocations(index, configure, cli):
    configure(
        '[analysis]\nminimum_effect = 0.5\n[suites.toy]\nsubject = ["nightbench-toy"]\n'
        + """command = "true && python -c 'import nightbench_toy as t; t.work()'"\n"""
    )
    index("nightbench_toy", "1.0", WORK % (0, 20_000_000))
    nightbench.run_suites("toy")
    index("nightbench_toy", "1.1", WORK % (1, 90_000_000))
    ran = cli("run", "toy")
    (finding,) = nightbench.read_findings()
    (culprit,) = finding.culprits
    assert culprit.frames[0].frame == "dawdle (nightbench_toy.py)"
    assert culprit.allocations[0].frame == "hoard (nightbench_toy.py)"
    assert culprit.allocations[0].head - culprit.allocations[0].base == pytest.approx(70e6, rel=0.01)
    # Where page faults are slow, `hoard` is a part of the time too, and is listed for that.
    assert [each.function for each in culprit.lines] == ["dawdle", "hoard"]
    assert "Changed: hoard in nightbench_toy.py:5" in ran.stdout
    graph = Path(".nightbench/store/reports", finding.flame_graph).read_text()
    assert ("at the peak" in graph) == (finding.worst.series.metric.unit == "B")
