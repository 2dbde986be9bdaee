"""Benchmarks that were written for asv."""

from itertools import groupby

import pytest

import nightbench
from tests.repository import files_of

KINDS = """
import time, mylib
def time_nap(): time.sleep(0.01)
def timeraw_nap(): return "time.sleep(0.01)", "import time, mylib; time.sleep(0.3)"
def peakmem_block(): b"x" * 200_000_000
def peakmem_nothing(): pass
def mem_list(): return [0] * 1000
def track_wait(): return 250
track_wait.unit = "ms"
def track_count(): return 7
track_count.version = "second"
def time_by_its_own_clock(): pass
time_by_its_own_clock.timer, time_by_its_own_clock.number = iter(range(0, 10**6, 8)).__next__, 4
def helper(): raise AssertionError
"""


def test_each_kind_gives_its_metric(library):
    library.add({"benchmarks/__init__.py": "", "benchmarks/kinds.py": KINDS})
    library.commit("Start", "")
    library.declare("asv")
    before = files_of(library.folder)
    measured, omitted = library.measure()
    found = {name.removeprefix("kinds."): (each.metric.unit, each.value) for name, each in measured.items()}
    assert (omitted, len(found)) == ({}, 8)
    assert found["track_wait"] == ("s", 0.25)
    assert found["track_count"] == ("", 7)
    assert found["time_by_its_own_clock"] == ("s", 2)
    assert found["mem_list"] == ("B", pytest.approx(8056, abs=100))
    assert found["peakmem_block"][1] - found["peakmem_nothing"][1] == pytest.approx(2e8, rel=0.03)
    assert min(found["time_nap"][1], found["timeraw_nap"][1]) >= 0.01
    assert measured["kinds.track_count"].parameters == {"environment": "existing", "code": "second"}
    assert files_of(library.folder) == before


DEEP = """
from resource import RUSAGE_SELF, getrusage
def descend(levels): return levels and descend(levels - 1)
def track_new_pages():
    descend(500)
    before = getrusage(RUSAGE_SELF).ru_minflt
    for _ in range(1000): descend(500)
    return getrusage(RUSAGE_SELF).ru_minflt - before
"""


def test_deep_calls_do_not_map_their_stack_again_and_again(library):
    library.add({"benchmarks/__init__.py": "", "benchmarks/deep.py": DEEP})
    library.declare("asv")
    measured, _ = library.measure()
    assert measured["deep.track_new_pages"].value < 500


LIFE = """
from pathlib import Path
from mylib import log
class Cached:
    params = [1, 2], ["a"]
    def setup_cache(self):
        log("cache"); Path("made").write_text("3"); return 100
    def setup(self, cache, n, letter): log("setup", n)
    def teardown(self, cache, n, letter): log("teardown", n)
    def track_sum(self, cache, n, letter): return cache + n + int(Path("made").read_text())
class UsesItUp:
    def setup(self): self.data = [1]
    def time_pop(self): self.data.pop()
class Once:
    number, repeat, warmup_time = 3, 2, 0
    def time_counted(self): log("counted")
"""


def test_set_ups_and_counts_are_as_in_asv(library):
    library.add({"benchmarks/__init__.py": "", "benchmarks/life.py": LIFE})
    library.declare("asv")
    measured, omitted = library.measure()
    assert omitted == {}
    assert [measured[f"life.Cached.track_sum({n}, 'a')"].value for n in (1, 2)] == [104, 105]
    assert len(measured["life.UsesItUp.time_pop"].samples) > 1
    assert library.logged == ["cache", "setup 1", "teardown 1", "setup 2", "teardown 2", *["counted"] * 6]


TROUBLE = """
import os, sys, time
from asv_runner.benchmarks.mark import SkipNotImplemented, skip_benchmark, skip_for_params
def time_a_raises(): raise KeyError("lost")
def time_b_crashes(): os.abort()
def time_c_hangs(): time.sleep(600)
time_c_hangs.timeout = 1
def time_d_exits(): sys.exit(3)
def track_e_nothing(): pass
def track_e_endless(): return float("inf")
class FBadCache:
    def setup_cache(self): raise OSError("no data")
    def time_one(self): pass
    def time_two(self): pass
class FHangingCache:
    timeout = 1
    def setup_cache(self): time.sleep(600)
    def time_one(self): pass
class GSkips:
    params = [1, 2, 3, 4]
    def setup(self, n):
        if n == 1: raise NotImplementedError
    @skip_for_params([(2,)])
    def time_some(self, n):
        if n == 3: raise SkipNotImplemented
@skip_benchmark
def time_hidden(): pass
def time_z_is_fine(): pass
"""


def test_a_benchmark_or_a_module_loses_only_itself(library):
    modules = {"a_broken": "import absent", "b_fatal": "import os; os.abort()", "trouble": TROUBLE}
    library.add({f"benchmarks/{name}.py": text for name, text in {"__init__": "", **modules}.items()})
    library.declare("asv")
    measured, omitted = library.measure()
    assert measured.keys() == {"trouble.GSkips.time_some(4)", "trouble.time_z_is_fine"}
    assert {name for name, each in omitted.items() if not each.failed} == {
        f"trouble.GSkips.time_some({n})" for n in (1, 2, 3)
    }
    expected = {
        "a_broken": "ModuleNotFoundError: No module named 'absent'",
        "b_fatal": "killed by signal 6",
        "trouble.time_a_raises": "KeyError: 'lost'",
        "trouble.time_b_crashes": "killed by signal 6",
        "trouble.time_c_hangs": "It hung: one step took more than its timeout of 1",
        "trouble.time_d_exits": "SystemExit: 3",
        "trouble.track_e_nothing": "returned None",
        "trouble.track_e_endless": "the value inf",
        "trouble.FBadCache.time_one": "OSError: no data",
        "The setup_cache at trouble:17": "It hung",
        "trouble.FHangingCache.time_one": "setup_cache has failed",
        "trouble.FBadCache.time_two": "setup_cache has failed",
    }
    failed = {name: each.reason for name, each in omitted.items() if each.failed}
    assert failed.keys() == expected.keys()
    assert {name: reason for name, reason in failed.items() if expected[name] not in reason} == {}


def test_only_saves_the_work_and_list_does_none(library, cli):
    logging = "from mylib import log\ndef setup(): log(__name__)\ndef track_it(): return 1"
    modules = {"__init__": "", "one": logging, "deep/__init__": "", "deep/two": logging, "broken": "import absent"}
    library.add({f"benchmarks/{name}.py": text for name, text in modules.items()})
    library.declare("asv")
    listed = cli("list", "lib")
    assert (listed.returncode, listed.stdout.split(), library.logged) == (1, ["deep.two.track_it", "one.track_it"], [])
    assert "broken: It can't be imported: ModuleNotFoundError" in listed.stderr
    measured, omitted = library.measure("deep.*")
    assert (list(measured), omitted, library.logged) == (["deep.two.track_it"], {}, ["benchmarks.deep.two"])


TURNS = """
import os, mylib
if mylib.SIDE == "head":
    def time_a_on_the_head_alone(): pass
class Turns:
    params = [list({"x", "y", "z"})]
    def time_b(self, letter): mylib.log(mylib.SIDE, letter, os.getppid(), hash("seed"))
"""


def test_the_sides_alternate_with_the_same_calls_even_where_one_lacks_a_benchmark(library):
    library.add({"benchmarks/__init__.py": "", "benchmarks/turns.py": TURNS})
    base = library.commit("Base", 'SIDE = "base"')
    library.commit("Head", 'SIDE = "head"')
    library.declare("asv")
    found = nightbench.compare("lib", base_ref=base, minimum_effect=0.9, find_cause=False, budget=60)
    assert [each.benchmark for each in found.one_sided] == ["turns.time_a_on_the_head_alone"]

    slices = [(line.split(), len(list(calls))) for line, calls in groupby(library.logged)]
    first_round = {words[2] for words, _ in slices[:2]}
    for letter in "xyz":
        its = [(words[0], calls) for words, calls in slices if words[1] == letter and words[2] in first_round]
        assert [side for side, _ in its[:4]] in (["base", "head"] * 2, ["head", "base"] * 2)
        assert its[2][1] == its[3][1]  # after the turns in which they warm up
    assert len({words[3] for words, _ in slices}) == len({words[2] for words, _ in slices}) > 2
