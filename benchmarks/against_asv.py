"""Runs `asv continuous` and `nightbench compare --no-cause` in turn, on a project with an asv suite.

The clone's last commit must slow the benchmark that `--slowed` names, and no other. asv runs with its defaults.
Each tool has one untimed run first, so that neither is charged for making its environments.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

SHARE_OF_THE_TIME = 0.75
"""Of what asv has just taken, as compare's budget. The rest is for its start, and for building afresh."""


@dataclass(frozen=True)
class Trial:
    seconds: float
    worse: set[str]
    better: set[str]
    cleared: int | None = None
    """asv does not say which benchmarks it has shown to be no slower."""


def timed(command: list[str | Path], folder: Path) -> tuple[float, str]:
    start = time.monotonic()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3) or not done.stdout:  # each tool has a code for "something got slower"
        sys.exit(f"{command[0]} exited with code {done.returncode}:\n{done.stdout}{done.stderr}")
    return time.monotonic() - start, done.stdout


def with_asv(folder: Path, *options: str) -> Trial:
    seconds, said = timed([folder / "tools/bin/asv", "continuous", *options, "HEAD~1", "HEAD"], folder)
    if not re.search(r"BENCHMARKS NOT SIGNIFICANTLY CHANGED|PERFORMANCE (DE|IN)CREASED", said):
        sys.exit(f"asv came to no verdict:\n{said}")
    rows = re.findall(r"^\| ([+-]) +\|.*\| (\S.*?) *\|$", said, re.MULTILINE)
    worse, better = ({name for mark, name in rows if mark == wanted} for wanted in "+-")
    return Trial(seconds, worse, better)


def with_nightbench(folder: Path, budget: float) -> Trial:
    options = ["--base-ref", "HEAD~1", "--no-cause", "--budget", f"{budget:.0f}s", "--json"]
    seconds, said = timed([sys.executable, "-m", "nightbench", "compare", "project", *options], folder)
    found = json.loads(said)["comparisons"]
    worse, better = ({each["benchmark"] for each in found if each["verdict"] == word} for word in ("worse", "better"))
    return Trial(seconds, worse, better, sum(each["is_cleared"] for each in found))


def prepare(folder: Path, clone: Path, benchmarks: str) -> None:
    subprocess.run(["git", "clone", "--quiet", clone, folder / "project"], check=True)
    uv = [find_uv_bin(), "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder / "tools"], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder / "tools", "asv", "virtualenv"], check=True)
    settings = {"version": 1, "project": clone.name, "repo": "project", "branches": ["HEAD"]}
    settings |= {"benchmark_dir": f"project/{benchmarks}", "environment_type": "virtualenv"}
    # asv's own build command also makes a wheel of each dependency, and then can't tell which is the project's.
    settings["build_command"] = ["python -m pip wheel --no-deps -w {build_cache_dir} {build_dir}"]
    (folder / "asv.conf.json").write_text(json.dumps(settings))
    (folder / "nightbench.toml").write_text(
        f'[suites.project]\nsubject = ["./project"]\ncwd = "project"\nrunner = "asv"\nbenchmarks = "{benchmarks}"\n'
    )
    # asv describes the machine in a file in the home folder.
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    os.environ.setdefault("XDG_CONFIG_HOME", str(Path.home() / ".config"))
    os.environ["HOME"] = str(folder)
    timed([folder / "tools/bin/asv", "machine", "--yes"], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a folder that is named after the project")
    parser.add_argument("--slowed", required=True, help="the benchmark's name")
    parser.add_argument("--benchmarks", default="benchmarks", help="their folder in the clone")
    parser.add_argument("--trials", type=int, default=10)
    asked = parser.parse_args()
    trials: dict[str, list[Trial]] = {"asv": [], "nightbench": []}
    with tempfile.TemporaryDirectory() as name:
        prepare(folder := Path(name), asked.clone.resolve(), asked.benchmarks)
        with_nightbench(folder, with_asv(folder, "--quick").seconds)
        for number in range(1, asked.trials + 1):
            trials["asv"].append(with_asv(folder))
            trials["nightbench"].append(with_nightbench(folder, SHARE_OF_THE_TIME * trials["asv"][-1].seconds))
            for tool, found in trials.items():
                print(number, tool, found[-1], flush=True)
    for tool, found in trials.items():
        others = [len((each.worse | each.better) - {asked.slowed}) for each in found]
        cleared = [each.cleared for each in found if each.cleared is not None]
        print(
            f"{tool}: found it in {sum(asked.slowed in each.worse for each in found)} of {len(found)};",
            f"called nothing else changed in {others.count(0)}, and up to {max(others)} others;",
            f"cleared a median of {statistics.median(cleared):g};" if cleared else "clears none;",
            f"took a median of {statistics.median(each.seconds for each in found):.0f} s",
        )


if __name__ == "__main__":
    main()
