"""Nights, comparisons and sweeps, with each runner. The code sleeps, so a busy machine hides nothing."""

from pathlib import Path

import pytest

import nightbench
from nightbench.model.profile import grown_frames
from nightbench.report.comparison import caveats
from nightbench.settings.context import Context
from nightbench.store.index import load_history
from nightbench.suites.runner.overlay import is_of_benchmarks

BENCHMARKS = {
    "asv": """
        import mylib
        {imports}
        def setup(): mylib.prepare()
        def time_fetch(): mylib.fetch()
        {more}
        """,
    "pytest": """
        import mylib
        {imports}
        def test_fetch(benchmark): benchmark.pedantic(mylib.fetch, setup=mylib.prepare, rounds=3)
        {more}
        """,
}
CODE = """
import time
def prepare(): time.sleep(0.002)
def fetch(): time.sleep(0.004); {more}
def dawdle(): time.sleep(0.02)
"""
FAST, SLOW = CODE.format(more=""), CODE.format(more="dawdle()")
both_runners = pytest.mark.parametrize("runner", BENCHMARKS)


def add_benchmarks(library, runner, imports="", more=""):
    text = BENCHMARKS[runner].format(imports=imports, more=more)
    library.add({"benchmarks/__init__.py": "", "benchmarks/test_it.py": text})


@both_runners
def test_the_second_night_names_the_commit_and_profiles_the_timed_call_alone(library, runner):
    add_benchmarks(library, runner)
    library.declare(runner)
    library.commit("Start", FAST)
    assert nightbench.run_suites("lib").verdict == "ok"
    library.commit("Dawdle", SLOW, author="Guilty")
    library.commit("Comment", SLOW + "# no more")
    summary = nightbench.run_suites("lib")
    ((culprit,),) = [each.culprits for each in summary.findings]
    assert [(each.title, each.author) for each in culprit.commits] == [("Dawdle", "Guilty")]
    assert culprit.frames[0].frame.startswith("dawdle")
    (graph,) = {each.read_text() for each in Path(".nightbench/store").rglob("cause-*.svg")}
    assert [
        word for word in ("dawdle", "prepare", "pytest", "asv_runner") if f"{word} (" in graph or f"{word}/" in graph
    ] == ["dawdle"]


@both_runners
@pytest.mark.parametrize("subject", ['subject = ["./mylib"]\ncwd = "mylib"', 'repo = "mylib"'], ids=["package", "repo"])
def test_both_sides_run_the_newer_benchmarks_and_one_that_the_base_lacks_is_new(library, runner, subject):
    library.declare(runner, subject=subject)
    base = library.commit("Before there were benchmarks", FAST)
    new = "def time_fresh(): fresh()" if runner == "asv" else "def test_fresh(benchmark): benchmark(fresh)"
    add_benchmarks(library, runner, "from mylib import fresh", new)
    library.commit("Add a function, and dawdle", SLOW + "def fresh(): pass")
    found = nightbench.compare("lib", base_ref=base, find_cause=False)
    assert [(each.benchmark[-5:], each.verdict) for each in found.comparisons] == [("fetch", "worse")]
    (said,) = [each for each in (*caveats(found), *found.notes) if "_fresh" in each]
    assert said.startswith("New, and not compared")
    assert "cannot import name 'fresh' from 'mylib'" in said


def test_a_night_screens_a_checkout_with_tonights_benchmarks(library):
    add_benchmarks(library, "pytest", more="mylib.log('old')")
    library.declare("pytest", subject='repo = "mylib"')
    library.commit("Start", FAST)
    nightbench.run_suites("lib")
    library.log_file.write_text("")
    add_benchmarks(library, "pytest", more="mylib.log('new')")
    library.commit("Dawdle", SLOW)
    assert (nightbench.run_suites("lib").verdict, set(library.logged)) == ("regressed", {"new"})


FINDS_ITS_WAY = """
import subprocess, sys, pathlib
from . import data
ROOT = pathlib.Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "lib"))
import single, utils, space.part
def look():
    built = [subprocess.check_output(["sh", ROOT / each], text=True).strip() for each in ("built.sh", "perf/built.sh")]
    __import__("mylib").log(single.SIDE, utils.SIDE, space.part.SIDE, *built, "with data of the", data.SIDE)
def track_look(): look(); return 1
def test_look(benchmark): benchmark.pedantic(look)
"""


@both_runners
def test_each_side_finds_its_own_checkout_around_the_newest_benchmarks(library, runner):
    for side in ("base", "head"):
        modules = ("lib/single.py", "utils/__init__.py", "space/part.py", "perf/data.py")
        library.add(dict.fromkeys(modules, f"SIDE = {side!r}") | {"script.sh": f"echo {side}"})
        library.add({"perf/__init__.py": "", "perf/test_it.py": FINDS_ITS_WAY})
        library.commit(side, "")
    build = 'build = "cp script.sh built.sh; cp script.sh perf/built.sh"'
    library.declare(runner, 'benchmarks = "perf"', f'repo = "mylib"\n{build}')
    nightbench.compare("lib", base_ref="main~1", minimum_effect=0.9, find_cause=False, budget=20)
    assert set(library.logged) == {f"{side} " * 5 + "with data of the head" for side in ("base", "head")}


@pytest.mark.parametrize(
    ("named", "taken"),
    [
        ("tests/speed", {"tests/speed/a.py", "tests/helper.py", "conftest.py"}),
        ("lib/core", {"lib/core/test_a.py", "conftest.py"}),
        (".", {"tests/speed/a.py", "tests/helper.py", "conftest.py", "lib/core/test_a.py", "lib/tests/data.csv"}),
    ],
)
def test_code_under_test_is_never_taken_for_benchmarks(named, taken):
    files = ["tests/speed/a.py", "tests/helper.py", "conftest.py", "lib/core/test_a.py", "lib/tests/data.csv"]
    files += ["lib/core/a.py", "lib/testing/a.py", "lib/performance.py", "a.py"]
    assert {each for each in files if is_of_benchmarks(Path(each), [Path(named)], wholly=False)} == taken


def test_what_the_base_can_not_run_for_another_reason_is_not_called_new(library):
    module = "import mylib\nAT_THE_TOP = mylib.fresh\ndef track_old(): return 1"
    crash = (
        "import mylib, os\ndef track_crash(): return hasattr(mylib, 'fresh') or os.abort()\ndef track_fine(): return 1"
    )
    library.add({"benchmarks/__init__.py": "", "benchmarks/whole.py": module, "benchmarks/other.py": crash})
    library.declare("asv")
    base = library.commit("Start", "")
    library.commit("Add", "fresh = 1")
    found = nightbench.compare("lib", base_ref=base)
    assert (found.notes, [each.partition(". The base says")[0] for each in caveats(found)]) == (
        (),
        [f"Not compared, since it ran on the head only: {name}" for name in ("whole.track_old", "other.track_crash")],
    )


def test_a_benchmark_that_the_head_breaks_is_a_failure(library):
    add_benchmarks(library, "asv", "from mylib import dawdle", "def time_dawdle(): dawdle()")
    library.declare("asv")
    base = library.commit("Start", FAST)
    library.commit("Rename", FAST.replace("def dawdle", "def linger"))
    found = nightbench.compare("lib", base_ref=base, minimum_effect=0.9)
    assert "cannot import name 'dawdle'" in found.failures["test_it.time_dawdle"]
    assert [commit.title for each in found.culprits for commit in each.commits] == ["Rename"]


def test_memory_is_explained(library):
    library.add({"benchmarks/__init__.py": "", "benchmarks/it.py": "import mylib\ndef peakmem_load(): mylib.load()"})
    library.declare("asv")
    base = library.commit("Start", "def load(): return hoard()\ndef hoard(): return b'x' * 1000")
    library.commit("Hoard", "def load(): return hoard()\ndef hoard(): size = 10**8; return b'x' * size")
    (pair,) = nightbench.compare("lib", base_ref=base).profiles
    assert (pair.head.unit, grown_frames(pair.base, pair.head)[0].frame.split()[0]) == ("B", "hoard")
    assert {stack.split()[0] for stack, size in pair.head.stacks.items() if size > 10**7} == {"peakmem_load"}


@both_runners
def test_a_variant_is_compared_with_its_suite(library, runner):
    add_benchmarks(library, runner)
    library.commit("Start", CODE.format(more="__import__('os').environ.get('SLOW') and dawdle()"))
    library.declare(runner, '[suites.lib.variants.slow]\nenv = { SLOW = "1" }')
    assert [each.verdict for each in nightbench.compare("lib", other="lib.slow", find_cause=False).comparisons] == [
        "worse"
    ]


@both_runners
def test_a_sweep_runs_todays_benchmarks_on_old_commits(library, runner, cli):
    first = library.commit("Start", FAST)
    library.commit("Comment", FAST + "# no more")
    culprit = library.commit("Dawdle", SLOW)
    add_benchmarks(library, runner)
    library.commit("Add benchmarks", SLOW)
    library.declare(runner, subject='repo = "mylib"')
    swept = cli("sweep", "lib", "--commits", f"{first}..main")
    assert culprit[:7] in swept.stdout, swept.stderr
    assert [len(each) for each in load_history(Context.open().store).tracks.values()] == [3]


@both_runners
def test_bad_settings_fail_their_own_suite_alone(library, runner):
    library.add({"empty/helper.py": "", "broken/test_it.py": "import absent  # benchmark"})
    common = f'subject = ["./mylib"]\ncwd = "mylib"\nrunner = "{runner}"'
    faults = {
        "empty": ('benchmarks = "empty"', f"{runner} finds no benchmarks in empty"),
        "absent": ('benchmarks = "absent"', "correct suites.absent.benchmarks"),
        "broken": ('benchmarks = "broken"', "No module named 'absent'"),
        "both": ('command = "true"', "has both `runner` and `command`"),
    }
    tables = [f"[suites.{name}]\n{common}\n{more}" for name, (more, _) in faults.items()]
    Path("nightbench.toml").write_text("\n".join([*tables, '[suites.fine]\ncommand = "true"']))
    summary = nightbench.run_suites([*faults, "fine"])
    suites = {name: summary.suites[name] for name in [*faults, "fine"]}
    assert suites.pop("fine").status == "ok"
    assert {name: (each.status, faults[name][1] in each.reason) for name, each in suites.items()} == dict.fromkeys(
        faults, ("failed", True)
    )


def test_list_knows_the_other_suites_too(configure, cli):
    table = "echo benchmark,value,unit; echo parse,1,s"
    configure(f'[suites.timed]\ncommand = "true"\n[suites.own]\ncommand = "({table}) > {{result}}"')
    assert "no history yet" in cli("list", "own").stderr
    nightbench.run_suites("own")
    listed = cli("list", "--only", "array/raw/d*", "--only", "parse", "--only", "timed")
    assert listed.returncode == 0
    for lines in ("joblib:\n  array/raw/dump\n", "timed:\n  timed\n", "own:\n  parse\n"):
        assert lines in listed.stdout
