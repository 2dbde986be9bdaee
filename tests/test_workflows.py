"""The workflows of docs/github-actions.md as they are printed, on the wheel without extras."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.github import READ_ONLY_TOKEN, TOKEN, github
from tests.operations.test_discovery import ASV, Project
from tests.programs import ROOT, require
from tests.readers.samples import save
from tests.test_installation import UV, clone

pytestmark = pytest.mark.slow

PULL_REQUEST, NIGHTLY = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/github-actions.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    require("python3.14")
    folder = tmp_path_factory.mktemp("tools")
    subprocess.run([*UV, "build", "--wheel", "--out-dir", folder, clone(folder / "checkout")], check=True)
    yield folder
    shutil.rmtree(folder)


class Runner:
    """Runs a workflow's shell steps, and does what its actions would. Each job gets an empty machine."""

    def __init__(self, folder, tools, project):
        self.folder, self.tools, self.project = folder, tools, project
        self.pages = None

    def run(self, text, token=TOKEN):
        shutil.rmtree(self.folder, ignore_errors=True)
        workspace, temporary = self.folder / "work", self.folder / "temp"
        for each in (workspace, temporary):
            each.mkdir(parents=True)
        known = {
            "github.token": token,
            "github.workspace": workspace,
            "github.event.number": 7,
            "github.event.pull_request.head.sha": self.project.git("rev-parse", "HEAD"),
        }
        text = text.replace("git+https://example.org/nightbench.git", str(next(self.tools.glob("*.whl"))))
        workflow = yaml.safe_load(re.sub(r"\$\{\{ (\S+) }}", lambda found: str(known.get(found[1], found[0])), text))
        variables = os.environ | workflow.get("env", {})
        variables |= {
            "RUNNER_TEMP": temporary,
            "GITHUB_STEP_SUMMARY": temporary / "summary",
            "GITHUB_BASE_REF": "main",
            "NIGHTBENCH_HOME": self.folder / "home",
            "NIGHTBENCH_ANALYSIS__MINIMUM_EFFECT": "0.5",
            "UV_TOOL_DIR": self.tools / "installed",
            "UV_TOOL_BIN_DIR": self.tools / "bin",
            "PATH": f"{self.tools / 'bin'}{os.pathsep}{os.environ['PATH']}",
        }
        [job], failed, succeeded = workflow["jobs"].values(), [], set()
        for step in job["steps"]:
            needs = set(re.findall(r"steps\.(\w+)\.outcome == 'success'", step.get("if", "")))
            if (failed and "!cancelled()" not in step.get("if", "")) or not needs <= succeeded:
                continue
            if "uses" in step:
                self.act(step["uses"], step.get("with", {}), workspace)
                continue
            shell = ["bash", "-e", *["-o", "pipefail"] * ("shell" in step), "-c", step["run"]]
            cwd = workspace / step.get("working-directory", "")
            if subprocess.run(shell, cwd=cwd, env=variables | step.get("env", {})).returncode:
                failed.append(step.get("name", step["run"]))
            else:
                succeeded.add(step.get("id"))
        self.summary = (temporary / "summary").read_text()
        return failed

    def act(self, action, given, workspace):
        if action.startswith("actions/checkout"):
            folder, depth = workspace / given.get("path", ""), [] if given.get("fetch-depth") == 0 else ["--depth=1"]
            self.project.git("clone", "--quiet", *depth, self.project.folder.as_uri(), str(folder))
            self.project.git("-C", str(folder), "checkout", "--quiet", "--detach", given.get("ref", "HEAD"))
        elif action.startswith("actions/upload-pages-artifact"):
            self.pages = workspace / given["path"]


@pytest.fixture
def runner(tmp_path, tools):
    return Runner(tmp_path / "runner", tools, Project(tmp_path, ASV))


@pytest.mark.parametrize("text", [PULL_REQUEST, NIGHTLY], ids=["pull request", "nightly"])
def test_actionlint_passes(text):
    checked = subprocess.run([require("actionlint"), "-"], input=text, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout) == (0, "")


def test_pushes_leave_one_comment_whose_command_works_in_another_clone(runner, monkeypatch):
    project = runner.project
    project.git("switch", "--quiet", "--create", "topic")
    save(project.folder / "README.md", "Words")
    project.commit("Explain", 1)
    with github(monkeypatch) as comments:
        assert (runner.run(PULL_REQUEST, READ_ONLY_TOKEN), comments) == ([], [])
        assert "### Benchmarks of `my-lib`: 2 with no changed code" in runner.summary

        slow = project.commit("Slow it", 8)
        assert runner.run(PULL_REQUEST) == ["Compare"]
        [first] = (each["body"] for each in comments)
        assert (f"commit {slow[:10]}" in first, first.endswith(runner.summary)) == (True, True)

        save(
            project.folder / "pyproject.toml", project.project("mylib").replace("flit_core.buildapi", "no_such_backend")
        )
        project.git("commit", "--quiet", "--all", "--no-gpg-sign", "-m", "Break the build")
        assert runner.run(PULL_REQUEST) == ["Compare"]
        assert [("will not build" in each["body"], "no_such_backend" in each["body"]) for each in comments] == [
            (True, True)
        ]

    shutil.rmtree(runner.folder)
    os.chdir(project.clone("reviewer").folder)
    command = re.search(r"Reproduce: `(.*)`", first)[1]
    variables = os.environ | {"NIGHTBENCH_HOME": str(runner.folder)}
    assert subprocess.run(["sh", "-c", f"{command} --no-cause"], env=variables).returncode == 3


def test_nights_keep_their_store_on_a_branch_and_publish_the_site(runner, cli):
    project = runner.project
    assert cli("init", "--for", project.folder, project.folder).returncode == 0
    project.commit("Add nightbench", 1)
    assert runner.run(NIGHTLY) == []
    slow = project.commit("Slow it", 8)
    assert runner.run(NIGHTLY) == []
    summary = json.loads(Path(runner.pages, "latest.json").read_text())
    assert (summary["verdict"], slow[:10] in runner.summary) == ("regressed", True)
    assert len(list(runner.pages.glob("2*/index.html"))) == 2
    assert project.git("log", "--format=%s", "nightbench-store").splitlines() == ["Add a night"] * 2
