"""The ways in: `./run` in a clone, and the package from a wheel or a git URL."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from nightbench import __version__
from tests.made_up import latest_summary, only
from tests.programs import ROOT, require

UV = [sys.executable, "-m", "uv", "--quiet"]


def clone(folder):
    for name in ("include", "dags", "plugins"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("run", "pyproject.toml", "requirements.txt", "README.md", "nightbench.toml"):
        shutil.copy(ROOT / name, folder)
    return folder


def test_the_requirements_pin_all_that_pyproject_asks_for():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    groups = [
        project["project"]["dependencies"],
        *project["project"]["optional-dependencies"].values(),
        *project["dependency-groups"].values(),
    ]
    lines = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    pinned = {each.name: next(iter(each.specifier)).version for each in map(Requirement, lines)}
    for wanted in (Requirement(line) for group in groups for line in group if not line.startswith("nightbench")):
        assert pinned[canonicalize_name(wanted.name)] in wanted.specifier, wanted


def test_run_sets_up_once_again_when_the_pins_change_and_after_an_interruption(tmp_path):
    checkout = clone(tmp_path / "a clone é")
    light = re.compile("annotated-|editables|hatchling|pa(ck|th)|pluggy|pydantic|shell|tomlkit|trove-|typ(er|ing)|uv=")
    pins = list(filter(light.match, (ROOT / "requirements.txt").read_text().splitlines(keepends=True)))
    (checkout / "requirements.txt").write_text("".join([*pins, "six==999\n"]))

    def run():
        return subprocess.run([sys.executable, checkout / "run", "--version"], capture_output=True, text=True)

    broken = run()
    assert (broken.returncode, "installing the requirements failed" in broken.stderr) == (1, True)
    (checkout / "requirements.txt").write_text("".join(pins))
    first, second = run(), run()
    assert (first.stdout, "Setting up" in first.stderr) == (f"nightbench {__version__}\n", True), first.stderr
    assert (second.stdout, second.stderr) == (f"nightbench {__version__}\n", "")
    (checkout / "requirements.txt").write_text("".join([*pins, "six==1.17.0\n"]))
    assert "Setting up" in run().stderr
    assert list(checkout.glob(".venv/lib/*/site-packages/six.py"))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_elsewhere_init_writes_a_project_and_nightly_runs_it(tmp_path, source):
    checkout = clone(tmp_path / "checkout")
    if source == "wheel":
        subprocess.run([*UV, "build", "--out-dir", tmp_path / "dist", checkout], check=True)
        address = next(tmp_path.glob("dist/*.whl")).as_uri()
    else:
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
            subprocess.run(
                [require("git"), "-c", "user.name=T", "-c", "user.email=t@example.org", *step], cwd=checkout, check=True
            )
        address = f"git+{checkout.as_uri()}"
    subprocess.run([*UV, "venv", "--python", sys.executable, "venv"], check=True)
    install = ["pip", "install", "--python", "venv", "--constraint", ROOT / "requirements.txt"]
    subprocess.run([*UV, *install, f"nightbench[airflow] @ {address}"], check=True)
    shutil.rmtree(checkout)

    nightbench, project = tmp_path / "venv/bin/nightbench", tmp_path / "projet d'été"
    subprocess.run([nightbench, "init", project], check=True)
    assert {path.name for path in project.rglob("*.*")} == {
        "nightbench.toml",
        "nightly.py",
        "sweep.py",
        "trace_backfill.py",
        "nightbench_plugin.py",
    }
    (project / "nightbench.toml").write_text(only("taskvine"))
    ran = subprocess.run(
        [nightbench, "nightly"], cwd=project, env=os.environ | {"PATH": os.defpath}, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert latest_summary(project)["suites"]["taskvine"]["status"] == "ok"
    shutil.rmtree(Path("venv"))


@pytest.mark.slow
def test_a_night_on_the_wheel_in_an_airflow_with_the_kubernetes_and_fab_providers(tmp_path):
    """Airflow's two steps: itself at the versions of its release day, then other packages with only itself pinned."""
    subprocess.run([*UV, "build", "--wheel", "--out-dir", "dist", clone(tmp_path / "checkout")], check=True)
    subprocess.run([*UV, "venv", "--python", sys.executable, "venv"], check=True)
    install, airflow = [*UV, "pip", "install", "--python", "venv"], "apache-airflow[cncf.kubernetes,fab]==3.3.2"
    constraints = os.environ.get("NIGHTBENCH_TEST_CONSTRAINTS")
    subprocess.run(
        [*install, airflow, *(["-c", constraints] if constraints else ["--exclude-newer", "2026-09-18"])], check=True
    )
    subprocess.run([*install, airflow, f"nightbench[all] @ {next(tmp_path.glob('dist/*.whl')).as_uri()}"], check=True)
    subprocess.run([*UV, "pip", "check", "--python", "venv"], check=True)

    def run(*command, **variables):
        command = [tmp_path / "venv/bin" / command[0], *command[1:]]
        ran = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    fab = {"AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"}
    run("airflow", "db", "migrate", **fab)
    assert "Admin" in run("airflow", "roles", "list", **fab)
    run("python", "-c", "from airflow.providers.cncf.kubernetes import kube_client")
    run("nightbench", "init", ".")
    Path("nightbench.toml").write_text(only("kfp", "trace", "taskvine"))
    run("nightbench", "nightly")
    assert [latest_summary(tmp_path)["suites"][name]["status"] for name in ("kfp", "trace", "taskvine")] == ["ok"] * 3
    shutil.rmtree(Path("venv"))
