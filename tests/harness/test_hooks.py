"""git points a hook's every git at the user's repository. nightbench must still only read it."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import nightbench
from nightbench.harness.variables import REPOSITORY_VARIABLES, inherited
from tests.repository import Repository, files_of

MEDDLE = "git tag meddled; git config user.meddled yes; git add --all"
BACKEND = f"""
import subprocess
from flit_core.buildapi import *
subprocess.run({MEDDLE!r}, shell=True)
"""
REPORT = "echo benchmark,value,unit > {result}; echo work,1,s >> {result}"
SETTINGS = """
[suites.built]
repo = "linked"
build = "{meddle}"
command = "{meddle}; {report}"
[suites.installed]
subject = ["./linked"]
command = "{report}"
cwd = "linked"
[suites.edited]
subject = ["./edited"]
command = "{report}"
"""
COMMANDS = [
    "run built installed edited",
    "compare built --base-ref HEAD~1",
    "compare installed --base-ref HEAD~1",
    "sweep built --commits HEAD~2..HEAD",
    "doctor",
    "prune --older-than 0s --yes",
]


def test_every_command_leaves_the_repository_as_it_was_when_a_hook_runs_it(tmp_path, configure):
    user, upstream = Repository(tmp_path), tmp_path / "upstream.git"
    user.commit("The start", 1)
    project = user.folder / "pyproject.toml"
    project.write_text(project.read_text().replace('"flit_core.buildapi"', '"backend"\nbackend-path = ["."]'))
    (user.folder / "backend.py").write_text(BACKEND)
    user.git("add", ".")
    for title in ("A build that runs git", "More", "Still more"):
        user.git("commit", "--quiet", "--allow-empty", "-m", title)
    user.git("init", "--quiet", "--bare", str(upstream))
    user.git("branch", "unpushed")
    for name in ("linked", "edited"):
        user.git("worktree", "add", "--quiet", f"../{name}")
    (tmp_path / "edited/slowpoke.py").write_text("COST = 2")
    os.utime(tmp_path / "linked/slowpoke.py", (0, 0))  # so that git would like to refresh the index

    shared, own = user.folder / ".git", user.folder / ".git/worktrees/linked"
    variables = {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": shared / "objects",
        "GIT_COMMON_DIR": shared,
        "GIT_CONFIG": shared / "config",
        "GIT_CONFIG_COUNT": 1,
        "GIT_CONFIG_KEY_0": "core.worktree",
        "GIT_CONFIG_VALUE_0": user.folder,
        "GIT_CONFIG_PARAMETERS": f"'core.worktree'='{user.folder}'",
        "GIT_GRAFT_FILE": shared / "info/grafts",
        "GIT_IMPLICIT_WORK_TREE": 0,
        "GIT_INDEX_FILE": own / "index",
        "GIT_INTERNAL_SUPER_PREFIX": "sub/",
        "GIT_NO_REPLACE_OBJECTS": 1,
        "GIT_OBJECT_DIRECTORY": shared / "objects",
        "GIT_REPLACE_REF_BASE": "refs/heads/",
        "GIT_SHALLOW_FILE": shared / "shallow",
        "GIT_WORK_TREE": tmp_path / "linked",
        "NIGHTBENCH_CONFIG": configure(
            "".join(f"[suites.{name}]\nenabled = false\n" for name in ("kfp", "trace", "joblib", "ipyparallel"))
            + SETTINGS.format(meddle=MEDDLE, report=REPORT)
        ),
    }
    lines = [f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()]
    lines += [f"{sys.executable} -m nightbench {each}" for each in COMMANDS]
    hook = shared / "hooks/pre-push"
    hook.write_text("\n".join(["#!/bin/sh", "set -e", 'test -n "$GIT_DIR"', *lines]))
    hook.chmod(0o755)

    folders = [user.folder, tmp_path / "linked", tmp_path / "edited"]
    before = list(map(files_of, folders))
    pushed = subprocess.run(["git", "push", upstream, "HEAD"], cwd=folders[1], capture_output=True, text=True)
    assert list(map(files_of, folders)) == before
    assert pushed.returncode == 0, pushed.stdout + pushed.stderr
    assert "Dropped" in pushed.stdout


def test_every_variable_that_git_lists_is_withheld_except_those_that_hold_logins():
    listed = set(subprocess.check_output(["git", "rev-parse", "--local-env-vars"], text=True).split())
    assert listed - REPOSITORY_VARIABLES == {"GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"}


def test_a_build_s_git_still_starts_when_a_login_is_withheld_from_it(monkeypatch):
    login = {"COUNT": "1", "KEY_0": "url.https://me:planted@example.org/.insteadOf", "VALUE_0": "https://example.org/"}
    for name, value in login.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    listed = [subprocess.check_output(["git", "config", "--list"], env=inherited(each)) for each in ((), ["GIT_*"])]
    assert [b"planted" in each for each in listed] == [False, True]


@pytest.mark.parametrize("damage", [": > HEAD", "rm -r refs", "rm -r objects", "echo [ > config"])
def test_a_damaged_mirror_never_leads_git_to_the_repository_that_holds_the_home(tmp_path, monkeypatch, damage):
    tool, project = Repository(tmp_path), Repository(tmp_path, "project")
    project.commit("The start", 1)
    project.git("branch", "unpushed")
    monkeypatch.chdir(project.folder)
    Path("nightbench.toml").write_text(f'[suites.tool]\nrepo = "../slowpoke"\ncommand = "{REPORT}"')
    before = files_of(project.folder / ".git")
    for _ in range(2):
        tool.commit("Change", 1)
        assert nightbench.run_suites("tool").suites["tool"].status == "ok"
        subprocess.run(damage, shell=True, cwd=next(Path(".nightbench/repositories").glob("*/")), check=True)
    assert files_of(project.folder / ".git") == before
