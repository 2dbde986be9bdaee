"""Both sides are built alike, and whatever changes a build is named."""

import json
import os
import shlex
import tarfile
import venv
from pathlib import Path

import pytest

import nightbench
from tests.experiments.scripted import message, titles
from tests.programs import require
from tests.repository import Repository, files_of

SOURCE = '#include <stdio.h>\nint main(void) {{ printf("work,%g,s\\n", {cost} * FACTOR); }}\n'
READ_COST = "import slowpoke, sys; open(sys.argv[1], 'w').write(f'benchmark,value,unit\\\\nwork,{slowpoke.COST},s')"
PYTHON_SUITE = (
    f'[suites.tool]\nsubject = ["%s"]\ncommand = ["python", "-Ic", "{READ_COST}", "{{result}}"]\npass_env = []'
)
BACKEND = """
import subprocess, sysconfig, zipfile
def build_wheel(folder, *_):
    subprocess.run("cc -o cost cost.c", shell=True, check=True)
    cost = subprocess.check_output("./cost", text=True).split(",")[1]
    tag = "py3-none-" + sysconfig.get_platform().replace("-", "_")
    with zipfile.ZipFile(f"{folder}/slowpoke-VERSION-{tag}.whl", "w") as wheel:
        files = {"slowpoke.py": f"COST = {cost}", "WHEEL": f"Wheel-Version: 1.0\\nTag: {tag}\\n"}
        files["RECORD"] = "slowpoke.py,,"
        files["METADATA"] = "Metadata-Version: 2.1\\nName: slowpoke\\nVersion: VERSION\\n"
        for name, text in (files | {"slowpoke_note.txt": open("README").read()}).items():
            wheel.writestr(zipfile.ZipInfo(name if "." in name else f"slowpoke-VERSION.dist-info/{name}"), text)
    return f"slowpoke-VERSION-{tag}.whl"
"""
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    """Installs a `cc` of some version, whose programs report their cost times a factor."""
    real = require("cc")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    def install(version, factor):
        script = f'[ "$1" = --version ] && echo cc {version} && exit\nexec {real} -DFACTOR={factor:.2f} "$@"'
        (tmp_path / "bin/cc").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin/cc").chmod(0o755)

    install(12, 1)
    return install


@pytest.fixture
def compiled(scripted, compiler):
    scripted.declare('build = "cc -o cost cost.c"')

    def commit(title, cost):
        (scripted.folder / "cost.c").write_text(SOURCE.format(cost=cost))
        return scripted.commit(title, "./cost")

    commit("The start", 1)
    scripted.night()
    return commit


@pytest.mark.parametrize("version", [13, 12])
def test_a_new_compiler_is_the_environment_and_not_the_next_commit(scripted, compiled, compiler, version):
    compiler(version, 1.2)
    compiled("Fix a typo in the README", 1)
    summary = scripted.night()
    (finding,) = summary.findings
    assert (summary.verdict, finding.kind, finding.worst.ratio) == ("ok", "environment", pytest.approx(1.2))
    assert ("cc cc 12 → cc 13" in message(summary), "typo" in message(summary)) == (version == 13, False)
    assert [scripted.night().findings for _ in range(2)] == [(), ()]


def test_a_faster_compiler_hides_no_slow_commit(scripted, compiled, compiler):
    compiler(13, 0.8)
    compiled("Copy each row", 1.25)
    (finding,) = scripted.night().listed("new")
    assert (finding.worst.ratio, titles(finding)) == (pytest.approx(1.25), ["Copy each row"])


def test_compare_builds_afresh_too_and_keeps_its_rounds_if_the_files_are_the_same(scripted, compiled, compiler, cli):
    compiled("Copy each row", 2)
    scripted.log.write_text("")
    assert cli("compare", "tool", "--base-ref", "HEAD~1", "--no-cause").returncode == 3
    assert len(scripted.calls) == 2 * 6
    compiler(12, 1.2)
    compiled("Fix a typo", 2)
    ran = cli("compare", "tool", "--base-ref", "HEAD~1")
    assert (ran.returncode, "work was at +20.0% until both sides were built afresh" in ran.stdout) == (0, True)


@pytest.mark.parametrize("kind", ["commit", "snapshot", "release"])
def test_a_compiled_python_package_is_built_afresh(tmp_path, compiler, configure, served_index, monkeypatch, kind):
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    package = Repository(tmp_path)
    configure(PYTHON_SUITE % ("slowpoke" if kind == "release" else "./slowpoke"))

    def publish(version):
        files = {"cost.c": SOURCE.format(cost=1), "backend.py": BACKEND.replace("VERSION", version), "README": version}
        for name, text in (files | {"pyproject.toml": PROJECT}).items():
            (package.folder / name).write_text(text)
        if kind == "commit":
            package.git("add", ".")
            package.git("commit", "--quiet", "-m", version)
        served_index.folder.mkdir(exist_ok=True)
        with tarfile.open(served_index.folder / f"slowpoke-{version}.tar.gz", "w:gz") as archive:
            archive.add(package.folder, f"slowpoke-{version}")
        served_index.add(f"slowpoke-{version}.tar.gz")
        return nightbench.run_suites("tool")

    assert publish("1").verdict == "ok"
    compiler(13, 1.2)
    (finding,) = publish("2").findings
    assert (finding.kind, finding.worst.ratio) == ("environment", pytest.approx(1.2))


@pytest.mark.parametrize(
    ("name", "old", "new", "is_shown"),
    [("CFLAGS", "-O2", "-O0", True), ("PROFILE", "release", "debug", True), ("MODE", "planted-a", "planted-b", False)],
)
def test_a_change_of_env_is_screened_and_named(scripted, cli, name, old, new, is_shown):
    def night(value):
        scripted.declare(f'build = "echo ${name} release > flags"\nenv = {{{name} = "{value}"}}')
        return scripted.night()

    scripted.commit("The start", {"work": f"$(grep -q -e {new} flags && echo 2 || echo 1)"})
    night(old)
    (finding,) = night(new).listed("new")
    (culprit,) = finding.culprits
    assert (culprit.package, (culprit.base, culprit.head) == (old, new)) == (f"env.{name}", is_shown)
    assert cli(*shlex.split(finding.command)[1:], "--no-cause").returncode == 3
    stored = b"".join(files_of(Path(".nightbench/store")).values())
    assert (b"planted" in stored, f"echo ${name} release > flags".encode() in stored) == (False, True)


def test_a_new_token_is_no_new_subject_and_a_build_that_holds_one_is_still_a_part(scripted, monkeypatch):
    def night(token, cost):
        monkeypatch.setenv("CI_TOKEN", token)
        scripted.declare(f'build = "echo {cost} > cost; : {token}"\nenv = {{API_KEY = "{token}"}}')
        return scripted.night()

    scripted.commit("The start", {"work": "$(cat cost)"})
    night("planted-first", 1)
    assert night("planted-second", 1).suites["tool"].coverage.unchanged == 1
    told = message(summary := night("planted-second", 2))
    assert "Nothing got slower" not in summary.headline
    assert ("build command hidden:" in told, "Its `build` had another value" in told) == (True, True)
    assert [path for path, content in files_of(Path(".nightbench")).items() if b"planted" in content] == []


@pytest.fixture
def package(tmp_path, configure):
    configure(PYTHON_SUITE % "./slowpoke")
    repository = Repository(tmp_path)
    (repository.folder / "results.json").write_text("[]")
    repository.commit("The start", 1)
    return repository


def test_a_checkout_with_a_modified_file_says_so_and_its_commits_are_still_bisected(package, cli):
    (package.folder / "results.json").write_text("[1]")
    nightbench.run_suites("tool")
    for title, cost in {"Harmless": 1, "Copy each row": 2, "Also harmless": 2}.items():
        package.commit(title, cost)
    (package.folder / "results.json").write_text("[1, 2]")
    (finding,) = nightbench.run_suites("tool").findings
    said = "slowpoke is a snapshot, since it has uncommitted changes to results.json"
    assert (titles(finding), said in finding.remark) == (["Copy each row"], True)
    assert said in " ".join(cli("doctor").stdout.split())


def test_a_slowdown_that_is_not_committed_blames_no_commit(package):
    nightbench.run_suites("tool")
    package.commit("Harmless", 1)
    package.write(2)
    summary = nightbench.run_suites("tool")
    assert titles(summary.findings[0]) == []
    assert summary.headline.endswith("caused by slowpoke: uncommitted changes to slowpoke.py.")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files to another user")
def test_another_user_s_checkout_is_bisected_and_doctor_says_whose_it_is(package, cli_process):
    def run(*arguments):
        paths = [package.folder, *package.folder.rglob("*")]
        for path in paths:
            os.chown(path, 12345, 12345)
        ran = cli_process(*arguments, rootless=True)
        for path in paths:
            os.chown(path, 0, 0)
        return " ".join(ran.stdout.split())

    run("run", "tool")
    _, slow = package.commit("Harmless", 1), package.commit("Copy each row", 2)
    assert f"commit {slow[:10]} “Copy each row”" in run("run", "tool")
    assert "belongs to another user, and is read without `safe.directory`" in run("doctor")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files to another user")
def test_a_repository_of_someone_who_does_not_own_the_subject_is_not_trusted_and_that_is_said(package, cli):
    os.chown(package.folder / ".git", 12345, 12345)
    assert "is a snapshot, since git does not read its repository" in (said := " ".join(cli("doctor").stdout.split()))
    assert "safe.directory" in said


def test_a_yanked_release_is_bisected_swept_and_labelled(served_index, configure, cli):
    configure(PYTHON_SUITE % "slowpoke")
    for minor, cost in enumerate([1, 1, 2, 2, 2]):
        served_index.release("slowpoke", f"1.{minor}", minor, f"COST = {cost}", yanked=minor == 2)
    ran = cli("compare", "tool", "--base", "slowpoke==1.0", "--head", "slowpoke")
    assert "first bad release 1.2 (yanked)" in ran.stdout
    (step,) = json.loads(cli("sweep", "tool", "--releases", ">=1", "--json").stdout)["steps"]
    assert (step["after"]["version"], step["after"]["yanked"]) == ("1.2", True)
    assert "slowpoke 1.2 (yanked)" in cli("sweep", "tool", "--releases", ">=1").stdout


@pytest.mark.parametrize(("slow", "blamed"), [("Meanwhile", "Meanwhile"), ("After the release", "Merge")])
def test_a_base_inside_a_merged_branch_is_swept_and_bisected(scripted, cli, slow, blamed):
    def commit(title):
        (scripted.folder / ("slow" if title == slow else title)).touch()
        scripted.commit(title, {"work": "$(test -e slow && echo 2 || echo 1)"})

    commit("The start")
    scripted.git("switch", "--quiet", "--create", "release")
    commit("Release")
    scripted.git("tag", "v1.0")
    commit("After the release")
    scripted.git("switch", "--quiet", "main")
    commit("Meanwhile")
    scripted.git("merge", "--quiet", "--no-ff", "release", "-m", "Merge")
    commit("Later")
    (culprit,) = json.loads(cli("compare", "tool", "--base-ref", "v1.0", "--json").stdout)["culprits"]
    assert [each["title"] for each in culprit["commits"]] == [blamed]
    assert json.loads(cli("sweep", "tool", "--commits", "v1.0..main", "--json").stdout)["placed"] == 3


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", 'env = {X = ""}'),
        ('env = {MAX_TOKENS = "1"}', 'env = {MAX_TOKENS = "128000"}'),
        ('build = "echo -DUSE_AUTH=OFF > flags"', 'build = "echo -DUSE_AUTH=ON > flags"'),
        ('build = "echo -DNUM_KEYS=100 > flags"', 'build = "echo -DNUM_KEYS=900 > flags"'),
    ],
)
def test_an_empty_value_and_one_that_only_sounds_like_a_secret_are_parts(scripted, old, new):
    is_new = 'test "${X+set}" -o "$MAX_TOKENS" = 128000 || grep -qs -e =ON -e =900 flags'
    scripted.commit("The start", {"work": f"$({is_new} && echo 2 || echo 1)"})
    for settings in (old, new):
        scripted.declare(settings)
        summary = scripted.night()
    assert [(each.evidence, len(each.culprits)) for each in summary.listed("new")] == [("experiment", 1)]


def test_an_earlier_hidden_value_is_masked_when_its_build_fails(scripted, cli, tmp_path):
    for login, cost in (("planted-old", 1), ("planted-new", 2)):
        (tmp_path / "valid").write_text(login)
        build = f"grep -q $LOGIN {tmp_path}/valid || ! echo $LOGIN refused"
        scripted.declare(f'build = "{build}"\nenv = {{LOGIN = "{login}"}}')
        scripted.commit("Change", {"work": cost})
        ran = cli("run", "tool")
    assert "*** refused" in ran.stdout
    assert b"planted" not in b"".join(
        [(ran.stdout + ran.stderr).encode(), *files_of(Path(".nightbench/store")).values()]
    )


def test_building_afresh_keeps_a_ready_made_interpreter(scripted, cli, tmp_path):
    venv.create(tmp_path / "own")
    (next(tmp_path.glob("own/lib/*/site-packages")) / "helper.py").write_text("print(1)")
    scripted.declare('subject = "own/bin/python"\nbuild = "true"')
    scripted.commit("The start", {"work": "$(python -m helper)"})
    assert cli("run", "tool", "--no-store").returncode == 0
    scripted.commit("Slower", {"work": 3})
    assert cli("compare", "tool", "--base-ref", "HEAD~1", "--no-cause").returncode == 3


def test_a_toolchain_that_makes_every_new_build_fail_blames_no_commit(scripted, cli, monkeypatch):
    scripted.declare('build = "echo $BROKEN > flags"')
    script = "grep -q yes flags && exit 7\necho work,1,s"
    scripted.commit("The start", script)
    assert cli("run", "tool", "--no-store").returncode == 0
    monkeypatch.setenv("BROKEN", "yes")
    scripted.commit("Fix a typo", script)
    ran = cli("compare", "tool", "--base-ref", "HEAD~1")
    assert (ran.returncode, "Fix a typo" in ran.stdout) == (1, False)
