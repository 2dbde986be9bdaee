"""Whole nights in which experiments decide about the SDK, and repeats about the server."""

import shutil
from importlib.metadata import distributions

import pytest

import nightbench
from nightbench.harness.deadline import Deadline
from nightbench.harness.subjects import Subjects
from nightbench.report import wording
from tests.repository import Repository, wheel
from tests.suites.kfp.front import ANYTHING, RUNS_PAGE

ONLY = ["sdk/import", "list-runs"]


@pytest.fixture(autouse=True)
def without_the_sdk():
    """Replaces the fixture that leaves it out."""


@pytest.fixture
def night(configure, front, takes, monkeypatch):
    monkeypatch.setattr("nightbench.suites.kfp.plots.plots", lambda *_, **__: ())
    monkeypatch.setattr("nightbench.report.night_pages.suite_plots", lambda _: ())

    def run(subject, latency=0.01, only=ONLY):
        configure(f'[suites.kfp]\nendpoint = "{front.endpoint}"\nread_only = true\nreads = 2\nsubject = ["{subject}"]')
        front.rules.clear()
        front.on(RUNS_PAGE, takes(latency))
        return nightbench.run_suites(["kfp"], only=only)

    return run


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Of a stand-in for the SDK, which can only be imported."""
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path / "index"))
    return lambda version, code="": wheel(tmp_path / "index", "kfp", version, code)


def test_a_slower_server_is_not_blamed_on_the_sdk_that_changed_with_it(night, release):
    release("0.0.1")
    release("0.0.2", "import time; time.sleep(0.15)")
    night("kfp==0.0.1")
    summary = night("kfp==0.0.2", latency=0.1)
    found = {each.shifts[0].series.benchmark: each for each in summary.findings}
    assert {name: each.evidence for name, each in found.items()} == {
        "sdk/import": "experiment",
        "list-runs": "repeated",
    }
    assert "kfp 0.0.1 → 0.0.2" in wording.cause(found["sdk/import"])
    assert "No version changed" in wording.cause(found["list-runs"])


def test_a_new_sdk_does_not_make_a_wobble_of_the_server_a_suspect(night, release):
    release("0.0.1")
    release("0.0.2")
    night("kfp==0.0.1")
    summary = night("kfp==0.0.2", latency=0.0115)
    standings = {
        each.benchmark: each.standing for each in summary.suites["kfp"].readings if each.metric != "error rate"
    }
    assert [each for each in summary.findings if each.shifts[0].series.benchmark == "list-runs"] == []
    assert standings["sdk/import"] == "steady"


def test_an_sdk_that_will_not_build_is_skipped_and_the_server_is_measured(night, release, cli):
    release("0.0.1")
    night("kfp==0.0.1")
    summary = night("kfp==0.0.3", latency=0.1)
    suite, (finding,) = summary.suites["kfp"], summary.findings
    assert (suite.status, [(each.benchmark, each.failed) for each in suite.omissions]) == (
        "ok",
        [("sdk/import", False)],
    )
    assert "will not build" in suite.omissions[0].reason
    assert (finding.evidence, finding.changes) == ("repeated", ())
    assert "the SDK's benchmarks will be skipped" in " ".join(cli("doctor").stdout.split())
    assert "will not build" in cli("compare", "kfp", "--base", "kfp==0.0.1", "--head", "kfp==0.0.3").stderr


def test_an_sdk_that_will_not_import_is_traced_and_the_server_is_measured(night, release):
    release("0.0.1")
    release("0.0.2", "raise ImportError('protobuf is too new')")
    night("kfp==0.0.1")
    suite = night("kfp==0.0.2").suites["kfp"]
    assert (suite.status, "protobuf is too new" in suite.reason) == ("partial", True)
    assert [(each.package, each.head) for each in suite.culprits] == [("kfp", "0.0.2")]
    assert "list-runs" in {each.benchmark for each in suite.readings}


def test_comparing_two_sdks_leaves_the_server_alone(night, release, front):
    release("0.0.1")
    release("0.0.2")
    night("kfp==0.0.1")
    front.requests.clear()
    found = nightbench.compare("kfp", base=["kfp==0.0.1"], head=["kfp==0.0.2"], only=ONLY)
    assert ([each.benchmark for each in found.comparisons], front.seen(ANYTHING)) == (["sdk/import"], [])


def test_a_sleep_in_a_clones_compiler_is_named(night, shared_environments, space, tmp_path):
    installed = Subjects(space.home, space, Deadline(600)).prepare(["kfp"], ()).site_packages
    (sdk,) = distributions(name="kfp", path=[str(installed)])
    clone, needs = Repository(tmp_path, "kfp"), [each for each in sdk.requires if "extra" not in each]
    shutil.copytree(installed / "kfp", clone.folder / "kfp", ignore=shutil.ignore_patterns("__pycache__"))
    (clone.folder / "pyproject.toml").write_text(f"{clone.project('kfp')}dependencies = {needs}")

    def commit(title):
        clone.git("add", ".")
        clone.git("commit", "--quiet", "--no-gpg-sign", "-m", title)

    commit("The release")
    only = ["sdk/import", "sdk/compile/small", "list-runs"]
    night(clone.folder, only=only)
    compiler, call = clone.folder / "kfp/compiler/compiler.py", "        with type_utils.TypeCheckManager("
    compiler.write_text(compiler.read_text().replace(call, f"        __import__('time').sleep(0.02)\n{call}"))
    commit("Wait a moment")
    (finding,) = night(clone.folder, only=only).findings
    (culprit,) = finding.culprits
    assert [each.series.title for each in finding.shifts] == ["kfp sdk/compile/small time"]
    assert ([each.title for each in culprit.commits], culprit.lines[0].function) == (
        ["Wait a moment"],
        "Compiler.compile",
    )
