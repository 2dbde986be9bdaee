"""Every recipe of docs/suites/command.md as it is printed, with the real tool, over a commit that slows it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from nightbench.settings.context import Context
from nightbench.store.index import load_history
from tests.programs import ROOT, require
from tests.readers.samples import save
from tests.repository import Repository, files_of
from tests.suites.command.projects import ASV, BESIDE, PROJECTS

BLOCKS = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/suites/command.md").read_text(), re.DOTALL)
RECIPES = {
    name: table
    for block in BLOCKS
    for table, name in re.findall(r"(\[suites\.([\w-]+)\].*?)(?=\n\n|\Z)", block, re.DOTALL)
}
for block in re.findall(r"```toml\n(.*?)```", (ROOT / "docs/suites/runners.md").read_text(), re.DOTALL):
    name = re.search(r'runner = "(\w+)"', block)[1] + ("-checkout" if "repo =" in block else "-runner")
    RECIPES[name] = block.replace("suites.mylib", f"suites.{name}")
RECIPES["brief"] = RECIPES["mylib"].replace("suites.mylib", "suites.brief") + next(
    block for block in BLOCKS if block.startswith("brief_command")
)


class Project(Repository):
    def __init__(self, parent, files):
        super().__init__(parent, "mylib")
        self.files = files

    def write(self, cost, builds=True):
        for name, text in self.files.items():
            save(self.folder / name, re.sub(r"(?<![A-Z])MS\b", str(cost), text))


@pytest.fixture
def night(cli_process, tmp_path, monkeypatch):
    """Runs a recipe from a folder beside the project, to which git also leads for the manual's address."""
    git = {
        "COUNT": "1",
        "KEY_0": f"url.{tmp_path.as_uri()}/mylib.insteadOf",
        "VALUE_0": "https://example.org/mylib.git",
    }
    for name, value in git.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    # A sleep's CPU time may move by just the minimum effect, and then takes all of the budget.
    monkeypatch.setenv("NIGHTBENCH_ANALYSIS__BUDGET", "6m")
    (tmp_path / "nightly").mkdir()
    monkeypatch.chdir(tmp_path / "nightly")

    def run(suite):
        save(Path("nightbench.toml"), RECIPES[suite])
        finished = cli_process("run", suite, timeout=1800)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return json.loads(Path(".nightbench/store/reports/latest.json").read_text())

    return run


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """asv describes the machine in a file in the home folder."""
    for name, folder in {"XDG_CACHE_HOME": ".cache", "XDG_CONFIG_HOME": ".config"}.items():
        monkeypatch.setenv(name, os.environ.get(name, str(Path.home() / folder)))
    monkeypatch.setenv("HOME", str(tmp_path))


def lengths():
    return {len(track) for track in load_history(Context.open().store).tracks.values()}


def test_every_recipe_has_a_project():
    assert RECIPES.keys() == PROJECTS.keys()
    assert len(RECIPES["mylib"].splitlines()) <= 5


@pytest.mark.slow
@pytest.mark.parametrize("suite", PROJECTS)
def test_the_series_go_on_and_a_slowdown_is_confirmed(night, tmp_path, suite):
    programs, files = PROJECTS[suite]
    for program in programs:
        require(program)
    project = Project(tmp_path, files)
    project.commit("Start", 20)
    assert night(suite)["verdict"] == "ok"

    culprit = project.commit("Slow down", 60)
    summary = night(suite)
    assert (summary["verdict"], lengths()) == ("regressed", {2})
    confirmed = [each for each in summary["findings"] if each["state"] == "confirmed"]
    assert culprit[:10] in json.dumps(confirmed)


@pytest.mark.slow
@pytest.mark.usefixtures("own_home")
@pytest.mark.parametrize("suite", ["asv", "asv-runner"])
def test_a_night_continues_a_history_that_asv_made(night, cli_process, tmp_path, suite):
    project = Project(tmp_path, ASV)
    for cost in (20, 21):
        project.commit("Change", cost)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "asv"], check=True)
    subprocess.run([require("uv"), "pip", "install", "--python", tmp_path / "asv", "asv", "virtualenv"], check=True)
    for arguments in (["machine", "--yes"], ["run", "ALL"]):
        subprocess.run([tmp_path / "asv/bin/asv", *arguments], cwd=project.folder, check=True)
    assert "Imported 2 points" in imported(cli_process, suite, project.folder / ".asv/results")

    project.commit("Change", 22)
    results = files_of(project.folder / ".asv/results")
    assert (night(suite)["verdict"], lengths()) == ("ok", {3})
    assert files_of(project.folder / ".asv/results") == results


@pytest.mark.slow
def test_a_night_continues_a_history_that_pytest_benchmark_made(night, cli_process, tmp_path):
    parameters = '@pytest.mark.parametrize("n, shape", [(1, [2]), ("a b", mylib)])\n'
    tests = f"import mylib, pytest\n{parameters}def test_fetch(benchmark, n, shape): benchmark(mylib.fetch)\n"
    project = Project(tmp_path, BESIDE | {"benchmarks/test_speed.py": tests})
    for cost in (20, 21):
        project.commit("Change", cost)
        subprocess.run([sys.executable, "-m", "pytest", "--benchmark-autosave"], cwd=project.folder, check=True)
    assert "Imported 4 points" in imported(cli_process, "pytest-runner", project.folder / ".benchmarks")

    project.commit("Change", 22)
    assert (night("pytest-runner")["verdict"], lengths()) == ("ok", {3})


def imported(cli_process, suite, folder):
    save(Path("nightbench.toml"), RECIPES[suite])
    command = "import", folder, "--suite", suite
    testbed = re.search(r"--testbed (\S+)", cli_process(*command, "--dry-run").stdout)
    return cli_process(*command, *(["--testbed", testbed[1]] if testbed else [])).stdout
