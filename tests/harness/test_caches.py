"""The home's caches keep themselves under their size, and never wedge."""

import os
import shutil
from pathlib import Path

import pytest

import nightbench
from nightbench.harness.caches import Lease, remove_cached
from nightbench.harness.eviction import cached_folders
from tests.repository import Repository

REPORT = "echo benchmark,value,unit > {result}; echo work,$(cut -d' ' -f3 slowpoke.py),s >> {result}"
MEGABYTE = "head -c 1000000 /dev/urandom > product"


@pytest.fixture
def tool(tmp_path, configure):
    repository = Repository(tmp_path)
    repository.declare = lambda build, more="": configure(
        f'{more}\n[suites.tool]\nrepo = "slowpoke"\nbuild = "{build}"\ncommand = "{REPORT}"'
    )
    return repository


def built():
    return {each.name.partition("-")[0] for each in Path(".nightbench/builds").glob("*/")}


def test_nights_and_sweeps_stay_under_the_size_and_keep_what_references_and_findings_need(tool, cli):
    tool.declare(MEGABYTE, '[prune]\ncache_size = "5.5 MB"')
    commits = []
    for cost in (1, 2, 2, 2, 2, 2, 2):
        commits.append(tool.commit("Change", cost)[:10])
        summary = nightbench.run_suites("tool")
    assert summary.verdict == "regressed"
    assert built() == {*commits[:2], *commits[-3:]}
    for _ in range(8):
        tool.commit("Later", 2)
    assert cli("sweep", "tool", "--commits", "main").returncode == 0
    assert built() > {*commits[:2], commits[-1]}
    assert sum(each.size for each in cached_folders(Path(".nightbench"))) < 5.5e6

    tool.declare(MEGABYTE, '[prune]\ncache_size = "1 kB"')
    assert cli("prune", "--yes").returncode == 0
    assert built() == {*commits[:2], commits[-1]}


def test_a_build_that_fills_the_disk_gets_the_room_that_nothing_needs_or_says_that_it_is_full(tool):
    """The disk is a stand-in, which has room for three builds."""
    tool.declare("[ $(ls ../.. | wc -l) -le ${ROOM:-3} ] || cat slowpoke.py > /dev/full")
    for _ in range(4):
        tool.commit("Change", 1)
        assert nightbench.run_suites("tool").verdict == "ok"
    tool.commit("Change", 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROOM", "1")
        reason = nightbench.run_suites("tool").suites["tool"].reason
    assert reason.startswith("The disk ran full during a build (No space left on device): make room in")


def test_a_folder_that_is_in_use_is_not_dropped(tmp_path):
    lease = Lease(tmp_path / "build")
    assert not remove_cached(tmp_path / "build")
    del lease
    assert remove_cached(tmp_path / "build")


def test_a_build_that_leaves_a_read_only_folder_is_built_again_and_pruned(tool, cli_process, monkeypatch):
    tool.declare("mkdir -p cache/mod && touch cache/mod/file && chmod -R a-w cache && test -z $FAIL")
    commits = [tool.commit("Change", 1)[:10] for _ in range(2)]
    for fail, code in (("yes", 1), ("", 0)):
        monkeypatch.setenv("FAIL", fail)
        assert cli_process("compare", "tool", "--base-ref", "HEAD~1", rootless=True).returncode == code
    assert built() == set(commits)
    assert cli_process("prune", "--older-than", "0s", "--yes", rootless=True).returncode == 0
    assert built() == set()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files to another user")
def test_files_that_a_container_left_do_not_stop_a_build_and_prune_does_not_claim_them(tool, cli_process):
    tool.declare("mkdir out && touch out/file")
    tool.commit("Start", 1)
    assert cli_process("run", "tool", "--no-store").returncode == 0
    (folder,) = Path(".nightbench/builds").glob("*/")
    os.chown(folder / "checkout/out", 12345, 12345)
    pruned = cli_process("prune", "--older-than", "0s", "--yes", rootless=True)
    assert (pruned.returncode, "1 folder could not be dropped" in pruned.stderr) == (1, True)
    assert cli_process("run", "tool", "--no-store", rootless=True).returncode == 0


@pytest.mark.parametrize("subject", ['repo = "slowpoke"', 'subject = ["./slowpoke"]'])
def test_a_reference_outlives_prune_and_a_force_push_and_its_loss_is_told(tool, cli, configure, subject):
    write = "import slowpoke, sys; open(sys.argv[1], 'w').write(f'benchmark,value,unit\\\\nwork,{slowpoke.COST},s')"
    configure(f'[suites.tool]\n{subject}\ncommand = ["python", "-c", "{write}", "{{result}}"]')

    def force_push(cost):
        tool.write(cost)
        tool.git("commit", "--quiet", "--all", "--amend", "-m", f"Cost {cost}")
        tool.git("reflog", "expire", "--expire=now", "--all")
        tool.git("gc", "--quiet", "--prune=now")

    tool.commit("Start", 1)
    first = nightbench.run_suites("tool")
    assert cli("prune", "--older-than", "0s", "--yes").returncode == 0
    force_push(2)
    (finding,) = nightbench.run_suites("tool").findings
    assert (finding.evidence, finding.worst.good_run) == ("experiment", first.run)

    for kind in ("repositories", "builds", "environments"):
        shutil.rmtree(Path(".nightbench", kind), ignore_errors=True)
    force_push(3)
    assert "a force-push may have dropped it" in cli("run", "tool").stdout
