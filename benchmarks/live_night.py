"""Runs one real night of one suite, for the scripts that run several, and reads how its screening went."""

import math
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from nightbench.model.summary import Summary
from nightbench.report import wording


@dataclass(frozen=True)
class LiveNight:
    summary: Summary
    seconds: float
    progress: list[tuple[float, float]]
    """The share of the screened series that were settled, after so many seconds of screening."""

    def seconds_until(self, share: float) -> float:
        """Zero if there was nothing to screen."""
        coverages = [each.coverage for each in self.summary.suites.values() if each.coverage]
        had_work = self.progress or any(each.undecided or each.bounded for each in coverages)
        return next((after for settled, after in self.progress if settled >= share), math.inf if had_work else 0)

    def __str__(self) -> str:
        lines = [self.summary.headline, *wording.what_changed(self.summary), wording.scope(self.summary)]
        lines += [
            f"Announced: {wording.title(each)}. {wording.evidence(each)} {wording.cause(each)}"
            for each in self.summary.announced
        ]
        return "\n".join(f"  {each}" for each in lines)


def live_night(folder: Path, suite: str) -> LiveNight:
    """With the folder's nightbench.toml. Its log is added to nights.log there."""
    start, variables = time.monotonic(), os.environ | {"NIGHTBENCH_CONFIG": str(folder / "nightbench.toml")}
    command = [sys.executable, "-m", "nightbench", "run", suite, "--preset", "nightly"]
    with (folder / "nights.log").open("a+") as log:
        begun = log.tell()
        subprocess.run(command, env=variables, stdout=log, stderr=log, check=False)
        log.seek(begun)
        steps = re.findall(r"(\d+) of (\d+) series are settled after (\d+) s", log.read())
    summary = Summary.model_validate_json((folder / ".nightbench/store/reports/latest.json").read_bytes())
    return LiveNight(summary, time.monotonic() - start, [(int(n) / int(whole), int(s)) for n, whole, s in steps])


def git(folder: Path, *arguments: str | Path) -> str:
    command: list[str | Path] = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
    return subprocess.run([*command, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout
