import json
import shlex
from pathlib import Path

import pytest

import nightbench
from nightbench.harness.deadline import Deadline
from nightbench.harness.repositories import Mirror
from tests.programs import require
from tests.repository import CRepository, files_of


@pytest.fixture
def tool(tmp_path, configure):
    require("cc")
    repository = CRepository(tmp_path, "tool")
    repository.git("remote", "add", "origin", "git@github.com:example/tool.git")

    def declare(command='"./tool"', more="", build=CRepository.BUILD):
        head = '[analysis]\nminimum_effect = 0.5\n[suites.tool]\nrepo = "tool"\n'
        configure(f'{head}build = "{build}"\ncommand = {command}\n{more}')

    repository.declare = declare
    declare()
    return repository


def a_dozen_more(tool):
    """The sixth does not build, and the ninth is slow."""
    authors = {9: "Ninth Author"}
    return [tool.commit(f"Change {n}", 90 if n >= 9 else 10, n != 6, authors.get(n, "Test")) for n in range(1, 13)]


def test_a_night_names_the_slow_commit_and_its_author_and_leaves_the_clone_alone(tool, cli):
    tool.commit("The start", 10)
    first = nightbench.run_suites("tool")
    commits, before = a_dozen_more(tool), files_of(tool.folder)
    ran = cli("run", "tool")
    (finding,) = nightbench.read_findings()

    (commit,) = finding.culprits[0].commits
    assert (commit.id, commit.title, commit.author) == (commits[8], "Change 9", "Ninth Author")
    assert f"commit {commits[8][:10]} “Change 9” by Ninth Author" in ran.stdout
    assert f"Commit: https://github.com/example/tool/commit/{commits[8]}" in ran.stdout
    assert "The profile shows nothing" in ran.stdout  # callgrind does not see a sleep
    assert finding.worst.series.id in {each.series for each in first.suites["tool"].readings}
    assert files_of(tool.folder) == before
    assert f"--base-ref {commits[7]}" in finding.command
    assert cli(*shlex.split(finding.command)[1:], "--no-cause").returncode == 3

    tool.commit("Mend it", 10)
    assert [each.id for each in nightbench.run_suites("tool").listed("resolved")] == [finding.id]


def test_compare_names_it_too_and_skips_the_commit_that_does_not_build(tool, cli):
    tool.commit("The start", 10)
    tool.git("tag", "v1")
    commits = a_dozen_more(tool)
    ran = cli("compare", "tool", "--base-ref", "v1", "--head-ref", "main", "--json")
    found = json.loads(ran.stdout)
    assert ran.returncode == 3
    assert [(each["id"], each["author"]) for each in found["culprits"][0]["commits"]] == [(commits[8], "Ninth Author")]
    assert ["Change 6" in note and "will not build" in note for note in found["notes"]] == [True]


def test_a_branch_given_as_a_requirement_is_never_installed(tool, cli, configure, monkeypatch):
    tool.commit("The start", 10)
    tool.git("branch", "old")
    tool.commit("Slower", 90)
    ran = cli("compare", "tool", "--base", "old", "--head", "main", "--no-cause")
    assert (ran.returncode, "Resolving" in ran.stderr) == (3, False)

    monkeypatch.setenv("NIGHTBENCH_CONFIG", str(configure('[suites.plain]\ncommand = "true"')))
    monkeypatch.chdir(tool.folder)
    ran = cli("compare", "plain", "--base", "old", "--head", "main")
    assert (ran.returncode, "old is a git ref here, but the plain suite has no repository" in ran.stderr) == (2, True)


def test_a_benchmark_that_newly_fails_is_bisected_by_the_night_and_by_compare(tool, cli):
    start = tool.commit("The start", 10)
    nightbench.run_suites("tool")
    commits = [tool.commit(f"Change {n}", -1 if n >= 3 else 10 + n) for n in range(1, 7)]
    for _ in range(2):
        ran = cli("run", "tool")
        assert ran.returncode == 1
        assert f"Cause: tool.git {start[:10]} → {commits[-1][:10]}, commit {commits[2][:10]} “Change 3”" in ran.stdout
    assert all(
        "Change 3" in page.read_text()
        for page in Path().glob(".nightbench/store/reports/*/suite-tool.html")
        if "failed" in page.read_text()
    )
    ran = cli("compare", "tool", "--base-ref", start)
    assert (ran.returncode, f"commit {commits[2][:10]}" in ran.stdout.partition("Cause of the failure")[2]) == (1, True)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (
            {"more": 'ref = "mian"'},
            "has no branch, tag or commit 'mian': correct the ref. Its newest branches are main",
        ),
        ({"build": "cc -o tool none.c"}, "correct `build` or the ref. Its `build` exited with code 1"),
        ({"more": 'python = "3.99"'}, "Python 3.99 can't be had: install it, or set `python` to its path. uv said"),
    ],
)
def test_bad_input_fails_that_suite_alone(tool, settings, said):
    tool.commit("The start", 1)
    tool.declare(**settings | {"more": settings.get("more", "") + '\n[suites.other]\ncommand = "true"'})
    suites = nightbench.run_suites(["tool", "other"]).suites
    assert (suites["tool"].status, suites["other"].status) == ("failed", "ok")
    assert said in suites["tool"].reason


def test_a_commit_is_built_once_without_secrets_and_prune_keeps_the_reference(tool, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "not-for-builds")
    writes = "echo benchmark,value,unit > {result}; echo {checkout}/tool$MY_API_KEY,1,s >> {result}"
    tool.declare(f'"{writes}"', 'cwd = "."', f"echo built$MY_API_KEY >> {tmp_path}/builds")
    commits = []
    for title in ("First", "Second", "Third"):
        commits.append(tool.commit(title, 1))
        (reading,) = nightbench.run_suites("tool").suites["tool"].readings
        assert reading.benchmark == "{checkout}/tool"
    assert Path("builds").read_text() == "built\n" * 3

    assert cli("prune", "--older-than", "0s", "--yes").returncode == 0
    kept = {folder.name.partition("-")[0] for folder in Path(".nightbench/builds").glob("*-*")}
    assert kept == {commits[0][:10], commits[2][:10]}
    assert nightbench.run_suites("tool").verdict == "ok"


def test_a_checkout_that_moves_is_named_though_it_is_no_subject(tool, configure):
    configure('[suites.plain]\ncommand = "true"\ncwd = "tool"')
    commits = []
    for title in ("First", "Second"):
        commits.append(tool.commit(title, 1)[:10])
        summary = nightbench.run_suites("plain")
    assert list(map(str, summary.suites["plain"].changes)) == [f"commit {commits[0]} → {commits[1]}"]


@pytest.mark.parametrize(
    ("origin", "page"),
    [
        ("https://token@github.com/a/b.git", "https://github.com/a/b/commit/"),
        ("ssh://git@gitlab.example.org:2222/a/b/c.git", "https://gitlab.example.org/a/b/c/-/commit/"),
        ("git@bitbucket.org:a/b", "https://bitbucket.org/a/b/commits/"),
        ("https://example.org/a/b.git", None),
    ],
)
def test_a_commit_has_a_link_where_the_host_is_known(tool, space, origin, page):
    commit = tool.commit("The start", 1)
    tool.git("remote", "set-url", "origin", origin)
    ((found, _),) = Mirror(str(tool.folder), space, Deadline(60)).commits(None, "HEAD")
    assert found.link == (page and page + commit)
