"""`compare` with no settings, and `init --for`."""

import json
import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from nightbench.settings.context import Context
from nightbench.store.index import load_history
from tests.programs import require
from tests.readers.samples import MILLISECONDS, save
from tests.repository import Repository, files_of

CODE = "def work():\n    for _ in range(COST * 2000):\n        pass\n\n\ndef rest():\n    return 1\n"
ASV = {
    "pyproject.toml": Repository.project("mylib"),
    "mylib.py": CODE,
    "perf/asv.conf.json": '{\n// asv allows this\n"project": "My Lib", "repo": "..", "benchmark_dir": "all",\n}',
    "perf/all/__init__.py": "",
    "perf/all/basic.py": "import mylib\ndef time_work(): mylib.work()\ndef time_rest(): mylib.rest()\n",
}
PYTEST = {
    "mylib.py": CODE,
    "tests/test_speed.py": "import mylib\ndef test_work(\n    tmp_path,\n    benchmark,\n): benchmark(mylib.work)\n",
    "tests/test_other.py": "import not_installed  # no benchmark is here\n",
}
GO = {
    "lib/go.mod": "module example.org/lib\ngo 1.19\n",
    "lib/lib.go": 'package lib\nimport "time"\nfunc Work() { time.Sleep(COST * time.Millisecond) }\n',
    "lib/lib_test.go": 'package lib\nimport "testing"\n'
    'func BenchmarkWork(b *testing.B) { b.Run("a+b", func(b *testing.B) { for i := 0; i < b.N; i++ { Work() } }) }\n',
}
CRATE = {
    "Cargo.toml": '[package]\nname = "mylib"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn work() { for n in 0..COST * 1000 { std::hint::black_box(n); } }\n",
    "benches/all.rs": "#![feature(test)]\nextern crate test;\n"
    "#[bench]\nfn work(b: &mut test::Bencher) { b.iter(mylib::work) }\n",
}


class Project(Repository):
    def __init__(self, parent, files):
        super().__init__(parent, "mylib")
        self.files = files
        self.first = self.commit("Start", 1)

    def write(self, cost, builds=True):
        for name, text in self.files.items():
            save(self.folder / name, text.replace("COST", str(cost)))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("NIGHTBENCH_HOME", str(tmp_path / "home"))

    def make(files):
        made = Project(tmp_path, files)
        monkeypatch.chdir(made.folder)
        return made

    return make


@pytest.mark.parametrize(
    ("files", "program", "name", "function"),
    [
        (ASV, "git", "basic.time_work", "work"),
        (PYTEST, "git", "tests/test_speed.py::test_work", "work"),
        (GO, "go", "BenchmarkWork/a+b", None),
        pytest.param(CRATE, "cargo", "work", None, marks=pytest.mark.slow),
    ],
    ids=["asv", "pytest", "go", "cargo"],
)
def test_an_uncommitted_slowdown_is_found_and_the_repository_stays_as_it_is(
    cli, project, files, program, name, function
):
    require(program)
    made = project(files)
    made.write(8)
    before = files_of(made.folder)
    ran = cli("compare", "--json", "--minimum-effect", "0.5", *["--no-cause"] * (not function))
    assert ran.returncode == 3, ran.stderr
    found = json.loads(ran.stdout)
    [worse] = {each["benchmark"] for each in found["comparisons"] if each["verdict"] == "worse"}
    assert worse.startswith(name)
    assert f"Worse: {name}" in ran.stderr
    assert found["command"].endswith(f"--base-ref {made.first} --head-ref WORKTREE")
    if function:
        [culprit] = found["culprits"]
        assert (culprit["edits"], culprit["commits"]) == (["uncommitted changes to mylib.py"], [])
        assert culprit["lines"][0]["function"] == function
    assert files_of(made.folder) == before


SIZES = '[suites.sizes]\nrepo = "."\ncommand = "(echo bytes; cat ./*.dat | wc -c) > {result}"\n'


def test_the_working_tree_holds_new_staged_and_deleted_files_but_no_ignored_ones(cli, project):
    made = project({"nightbench.toml": SIZES, ".gitignore": "ignored.dat", "kept.dat": "1", "gone.dat": "22"})
    for name, size in {"new é.dat": 10, "-staged.dat": 100, "ignored.dat": 1000}.items():
        save(Path(name), "x" * size)
    made.git("add", "--", "-staged.dat")
    Path("gone.dat").unlink()
    [found] = json.loads(cli("compare", "--json", "--no-cause").stdout)["comparisons"]
    assert (found["base"], found["head"]) == (3, 111)


def test_with_no_change_it_says_so_and_its_home_lies_outside_the_repository(cli, project, monkeypatch, tmp_path):
    made = project(PYTEST)
    monkeypatch.delenv("NIGHTBENCH_HOME")
    monkeypatch.setenv("UV_CACHE_DIR", subprocess.check_output(["uv", "cache", "dir"], text=True).strip())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    ran = cli("compare")
    assert (ran.returncode, "Both sides are the same commit" in ran.stdout) == (0, True), ran.stderr
    assert (made.git("status", "--short", "--ignored"), (tmp_path / "cache/nightbench/home").is_dir()) == ("", True)


def test_uncommitted_changes_in_a_submodule_are_refused_and_not_passed_over(cli, project, tmp_path):
    made, inner = project({"nightbench.toml": SIZES, "a.dat": "1"}), Repository(tmp_path, "inner")
    inner.commit("Start", 1)
    made.git("-c", "protocol.file.allow=always", "submodule", "add", str(inner.folder))
    made.commit("Add it", 1)
    save(Path("inner/inner.py"), "COST = 2")
    assert "The submodule inner has uncommitted changes" in cli("compare").stderr


def test_ctrl_c_prints_what_is_known(project):
    command = "(echo up,noise; echo $(cat *.dat),$(od -An -N2 -tu2 /dev/urandom)) > {result}; sleep 0.05"
    project({"nightbench.toml": f'[suites.own]\nrepo = "."\ncommand = "{command}"\n', "a.dat": "COST"}).write(2)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    starter = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); from nightbench.cli import main; main()"
    with subprocess.Popen([sys.executable, "-c", starter, "compare"], **pipes) as process:
        next(line for line in process.stderr if line.startswith("Worse: up"))
        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate()
    assert (process.returncode, "It was interrupted after" in printed, "Result: 1 worse" in printed) == (
        130,
        True,
        True,
    )


def test_benchmarks_that_fail_for_one_reason_are_told_of_once(cli, project):
    names = "".join(f"def time_{letter}(): mylib.rest()\n" for letter in "abcdef")
    project(ASV | {"perf/all/more.py": f"import mylib\n{names}"})
    save(Path("mylib.py"), CODE.replace("COST", "1").replace("return 1", "raise OSError('no luck')"))
    ran = cli("compare", "--markdown", "--no-cause")
    assert (ran.returncode, ran.stdout.count("no luck"), "and 3 more run on the base" in ran.stdout) == (1, 1, True)


def test_several_kinds_or_none_say_what_to_write(cli, project, tmp_path):
    made = project({"README": "Nothing", "vendor/x/go.mod": "", "vendor/x/a_test.go": GO["lib/lib_test.go"]})
    ran = cli("compare")
    assert (ran.returncode, "[suites.mine]" in ran.stderr) == (2, True)
    made.files = ASV | GO | CRATE | PYTEST
    made.write(1)
    ran = cli("compare")
    assert (ran.returncode, "nightbench init --for ." in ran.stderr) == (2, True)
    assert cli("init", "--for", ".").returncode == 0
    assert Context.open().settings.enabled == ("my-lib-asv", "mylib-pytest", "lib-go", "mylib-libtest")
    assert "name one of my-lib-asv, " in cli("compare").stderr
    os.chdir(tmp_path)
    assert "is in no git repository" in cli("compare").stderr


def test_init_finds_criterions_targets_and_pytests_requirements(cli, project):
    manifest = '[package]\n[[bench]]\nname = "fast"\npath = "b/x.rs"\nharness = false\n'
    groups = '[project.optional-dependencies]\ntest = ["a"]\n'
    groups += '[dependency-groups]\nbench = ["b", {include-group = "c"}]\nc = ["d"]'
    files = {"Cargo.toml": "[workspace]", "one/Cargo.toml": manifest, "one/b/x.rs": "criterion_main!(all);"}
    files |= {"py/pyproject.toml": groups, "py/bench/test_a.py": "pytestmark = pytest.mark.benchmark"}
    project(files | {"py/bench/requirements.txt": "-e .\ne>=1  # why\n"})
    cli("init", "--for", ".", "../nightly")
    suites = tomllib.loads(Path("../nightly/nightbench.toml").read_text())["suites"]
    assert suites["mylib"]["build"] == "cargo bench --workspace --bench fast --no-run"
    assert (suites["py"]["subject"], suites["py"]["benchmarks"]) == (["../mylib/py[test]", "b", "d", "e>=1"], ["bench"])


def asv_result(environment, value):
    head = {"version": 2, "commit_hash": "a" * 40, "date": MILLISECONDS, "params": {"machine": "old box"}}
    return json.dumps(
        head | {"env_name": environment, "result_columns": ["result"], "results": {"basic.time_work": [[value]]}}
    )


def test_init_makes_variants_of_asvs_matrix_and_nights_continue_each_ones_results(cli, project, tmp_path):
    python = "{}.{}".format(*sys.version_info)
    configuration = {"benchmark_dir": "all", "pythons": [python], "build_command": ["make"]}
    configuration["matrix"] = {"req": {"six": ["1.16.0", None]}, "env_nobuild": {"MODE": 'a"b'}}
    files = {
        "perf/asv.conf.json": json.dumps(configuration),
        "perf/results/old box/machine.json": '{"version": 1, "machine": "old box"}',
    }
    for name, value in {f'virtualenv-py{python}-six1.16.0-MODEa"b': 1, f'virtualenv-py{python}-MODEa"b': 2}.items():
        files[f"perf/results/old box/aaaa-{name}.json"] = asv_result(name, value)
    project(ASV | files)
    said = cli("init", "--for", ".", tmp_path / "nightly").stdout
    assert "Not carried over:\n  `build_command`: " in said
    os.chdir(tmp_path / "nightly")
    assert [each.name for each in sorted(Path("dags").iterdir())] == ["nightly.py", "sweep.py"]
    assert "trace_backfill" not in cli("init", "--update").stdout
    suites = Context.open().settings.suites
    assert (suites["mylib"].subject[1:], suites["mylib.no-six"].subject[1:]) == (("six==1.16.0",), ())
    assert (suites["mylib.no-six"].python, suites["mylib.no-six"].env) == (python, {"MODE": 'a"b'})

    for line in (each for each in said.splitlines() if each.startswith("  nightbench import")):
        subprocess.run(["sh", "-c", line], check=True)
    assert cli("run", "--only", "*work").returncode == 0
    history = load_history(Context.open().store)
    assert sorted((each.series.suite, each.values[0], len(each)) for each in history.tracks.values()) == [
        ("mylib", 1, 2),
        ("mylib.no-six", 2, 2),
    ]
    assert not Path(tmp_path, "home/store/reports/clusters").exists()
    assert not {"java", "spark", "joblib"} & set(cli("doctor").stdout.split())


def test_benchmarks_in_a_repository_of_their_own_measure_the_one_that_asv_names(cli, project):
    project({"asv.conf.json": '{"repo": "https://me:hunter2@example.org/lib.git"}', "benchmarks/a.py": ""})
    cli("init", "--for", ".")
    assert Context.open().settings.suites["mylib"].subject == ("git+https://example.org/lib.git",)


def test_init_never_replaces_settings_and_shows_what_it_would_write(cli, project):
    project(GO | {"nightbench.toml": "# mine\n"})
    ran = cli("init", "--for", ".")
    assert (ran.returncode, "[suites.lib]" in ran.stderr, Path("nightbench.toml").read_text()) == (2, True, "# mine\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"pythons": ', "is not valid JSON"),
        ("[" * 5000, "is not valid JSON"),
        ('{"pythons": "3.12"}', "pythons: input should be a valid list"),
        ('{"benchmark_dir": "gone"}', "there is no folder 'gone'"),
        (json.dumps({"benchmark_dir": "all", "matrix": dict.fromkeys("abcdefg", ("1", "2"))}), "has 128 environments"),
    ],
    ids=range(5),
)
def test_a_mistake_in_asvs_configuration_is_named(cli, project, text, cause):
    project(ASV | {"perf/asv.conf.json": text})
    ran = cli("compare")
    assert (ran.returncode, "asv.conf.json" in ran.stderr, cause in ran.stderr) == (2, True, True), ran.stderr
