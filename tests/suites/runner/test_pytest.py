"""Benchmarks that were written for pytest-benchmark or pytest-codspeed."""

import zipfile
from pathlib import Path

import pytest

from tests.repository import files_of, wheel

USUAL = """
import gc, time, pytest
from mylib import log
from pytest_codspeed import BenchmarkFixture

@pytest.fixture(scope="session")
def data():
    __import__("mylib").RAN.append(1); log("made"); yield [3, 1, 2]; log("dropped")

@pytest.mark.parametrize("reverse", [False, True])
def test_sort(benchmark: BenchmarkFixture, data, reverse):
    benchmark.extra_info["anything"] = benchmark.name
    assert benchmark(sorted, data, reverse=reverse)[0] == (3 if reverse else 1)
    assert benchmark.stats["median"] > 0

class TestInAClass:
    @pytest.mark.benchmark(group="g", disable_gc=True, timer=iter(range(0, 10**9, 5)).__next__)
    def test_options(self, benchmark):
        assert benchmark.pedantic(gc.isenabled, rounds=2) is False

def test_pedantic(benchmark):
    seen = []
    def setup():
        seen.append("s"); return ([7],), {}
    found = benchmark.pedantic(list.pop, setup=setup, teardown=seen.append, rounds=45, warmup_rounds=2)
    assert (found, seen) == (7, ["s", []] * 47)

def test_iterations(benchmark):
    seen = []
    benchmark.pedantic(seen.append, args=(1,), rounds=2, iterations=5)
    assert len(seen) == 11

@pytest.mark.benchmark(max_rounds=9)
def test_marked(data): time.sleep(0.005)

def test_codspeed(codspeed_benchmark):
    @codspeed_benchmark
    def _(): time.sleep(0.005)

@pytest.mark.benchmark
class TestOldStyle(__import__("unittest").TestCase):
    def setUp(self): log("set up once")
    def test_it(self): pass

def test_ordinary(): log("ordinary")
"""
OPTIONS = """
[pytest]
addopts = --benchmark-disable --benchmark-skip --benchmark-autosave --junitxml=out.xml --strict-markers
log_file = out.log
"""
FINISH = """
import mylib
def pytest_sessionfinish(session):
    if session.testscollected and mylib.RAN: mylib.log('finished')
"""


def test_they_run_unchanged_and_other_tests_do_not(library):
    library.add({"benchmarks/test_it.py": USUAL, "pytest.ini": OPTIONS, "conftest.py": FINISH})
    library.commit("Start", "RAN = []")
    library.declare("pytest")
    before = files_of(library.folder)
    measured, omitted = library.measure()
    found = {name.removeprefix("benchmarks/test_it.py::"): each for name, each in measured.items()}
    assert (omitted, len(found), library.logged) == ({}, 8, ["made", "set up once", "dropped", "finished"])
    assert found["test_sort[True]"].parameters == {"reverse": True}
    assert found["TestInAClass::test_options"].samples == (5, 5)
    assert min(found["test_marked"].value, found["test_codspeed"].value) >= 0.005
    assert files_of(library.folder) == before


TROUBLE = """
import os, time, pytest
def test_raises(benchmark): benchmark({}.pop, "lost")
def test_crashes(benchmark): benchmark(os.abort)
def test_hangs(benchmark): benchmark(time.sleep, 600)
def test_is_wrong(benchmark): assert benchmark(int) == 1
def test_lacks_a_fixture(benchmark, absent): pass
@pytest.mark.skip(reason="not today")
def test_skipped(benchmark): pass
def test_leaves(benchmark): pytest.exit("bye")
def test_idle(benchmark): pass
def test_is_fine(benchmark): benchmark(int)
"""


def test_a_test_or_a_file_loses_only_itself(library):
    files = {
        "a_broken": "import absent  # a benchmark",
        "b_ordinary": "import absent",
        "c_fatal": "import os; os.abort()",
        "trouble": TROUBLE,
    }
    library.add({f"benchmarks/test_{name}.py": text for name, text in files.items()})
    library.declare("pytest", 'benchmarks = ["benchmarks", "-x"]\nbenchmark_timeout = "4s"')
    measured, omitted = library.measure()
    assert list(measured) == ["benchmarks/test_trouble.py::test_is_fine"]
    expected = {
        "a_broken.py": (True, "ModuleNotFoundError: No module named 'absent'"),
        "b_ordinary.py": (False, "No module named 'absent'"),
        "c_fatal.py": (True, "killed by signal 6"),
        "raises": (True, "KeyError: 'lost'"),
        "crashes": (True, "killed by signal 6"),
        "hangs": (True, "It hung"),
        "is_wrong": (True, "assert 0 == 1"),
        "lacks_a_fixture": (True, "fixture 'absent' not found"),
        "skipped": (False, "not today"),
        "leaves": (True, "bye"),
        "idle": (False, "never calls"),
    }
    found = {name.rpartition("test_")[2]: each for name, each in omitted.items()}
    assert {name: each.failed for name, each in found.items()} == {name: each[0] for name, each in expected.items()}
    assert {name: each.reason for name, each in found.items() if expected[name][1] not in each.reason} == {}


WHERE = "import mylib.core\ndef test_it(benchmark): mylib.log(__file__, mylib.core.__file__); benchmark(int)\n"


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
@pytest.mark.parametrize("file", ["benchmarks/test_it.py", "mylib/tests/test_it.py", "mylib/core/test_it.py"])
def test_the_benchmarks_come_from_their_folder_and_the_code_from_the_subject(library, file, mode):
    packages = dict.fromkeys(["conftest.py", "mylib/conftest.py", "mylib/core/__init__.py"], "")
    library.add({**packages, file: WHERE, file.replace("test_it", "__init__"): ""})
    library.declare("pytest", f'benchmarks = ["{file.rpartition("/")[0]}", "--import-mode={mode}"]')
    measured, omitted = library.measure()
    assert (list(measured), omitted) == ([f"{file}::test_it"], {})
    benchmark, code = library.logged[0].split()
    assert (benchmark, "/site-packages/" in code) == (str(library.folder / file), True)


@pytest.mark.parametrize(
    ("cwd", "folder"), [("mylib", "benchmarks"), ("link", "benchmarks"), ("mylib/benchmarks", ".")]
)
def test_code_under_test_that_came_from_the_checkout_fails_the_comparison(library, cli, cwd, folder):
    redirect = f"import mylib\nmylib.__path__.insert(0, '{library.folder}/mylib')"
    library.add({"benchmarks/conftest.py": redirect, "mylib/core.py": "", "benchmarks/test_it.py": WHERE})
    Path("link").symlink_to("mylib")
    base = library.commit("Start", "")
    library.declare("pytest", f'benchmarks = "{folder}"', f'subject = ["./mylib"]\ncwd = "{cwd}"')
    refused = cli("compare", "lib", "--base-ref", base)
    assert (refused.returncode, "both sides would measure the same code" in refused.stderr) == (2, True)


def test_a_namespace_package_comes_from_the_subject(library):
    test = "import space.part, mylib\ndef test_it(benchmark): mylib.log(space.part.__file__); benchmark(int)"
    library.add({"space/part.py": "", "conftest.py": "", "benchmarks/test_it.py": test})
    wheel(Path("wheels"), "spaced", "1", "")
    with zipfile.ZipFile(file := "wheels/spaced-1-py3-none-any.whl", "a") as archive:
        archive.writestr("space/part.py", "")
    library.declare("pytest", subject=f'subject = ["./mylib", "./{file}"]\ncwd = "mylib"')
    assert library.measure()[1] == {}
    assert "/site-packages/" in library.logged[0]


COLLECTED = """
import gc, time, pytest
IMPORTED = []

@pytest.mark.parametrize("pedantic", [False, True])
def test_it(benchmark, pedantic):
    seen = []
    gc.callbacks.append(lambda phase, info: info["generation"] == 2 and seen.append("collection"))
    def call():
        seen.append("call"); time.sleep(0.6)
    benchmark.pedantic(call, warmup_rounds=1) if pedantic else benchmark(call)
    assert gc.isenabled() and not any(each is IMPORTED for each in gc.get_objects())
    assert seen[seen.index("collection") - 1 :][:4] == ["call", "collection", "collection", "call"]
"""


def test_what_came_before_the_samples_does_not_decide_when_the_collector_pauses_them(library):
    library.add({"benchmarks/test_it.py": COLLECTED})
    library.commit("Start", "")
    library.declare("pytest")
    measured, omitted = library.measure()
    assert (omitted, [len(each.samples) for each in measured.values()]) == ({}, [1, 1])
