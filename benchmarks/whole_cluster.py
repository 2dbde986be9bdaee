"""A whole synthetic cluster on the embedded engine, killed once in each step, beside 40 million events.

It needs 50 GB in the folder. CPU time is summed over the three tries, so it includes what the kills lose.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import shaped_trace

from nightbench.harness.testbed import describe_testbed


@dataclass
class Cost:
    seconds: float = 0
    cpu: float = 0
    memory: int = 0
    scratch: int = 0


def size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


def run(
    trace: Path | str, folder: Path, cost: Cost, *options: str, until: Callable[[Cost], bool] = lambda _: False
) -> Cost:
    """Add one try to the cost. It gets a kill -9 once `until` holds."""
    command = [sys.executable, "-m", "nightbench", "trace", str(trace), "--cluster", "a", "--out", "out", *options]
    start = time.perf_counter()
    child = subprocess.Popen(
        command, cwd=folder, env=os.environ | {"NIGHTBENCH_HOME": str(folder / "home")}, stdout=subprocess.DEVNULL
    )
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        cost.scratch = max(cost.scratch, size_of(folder / "home"))
        if until(cost):
            child.kill()
        time.sleep(0.1 if time.perf_counter() - start < 30 else 1)
    if ended[1] and not until(cost):
        sys.exit("The job failed")
    cost.seconds += time.perf_counter() - start
    cost.cpu += ended[2].ru_utime + ended[2].ru_stime
    cost.memory = max(cost.memory, ended[2].ru_maxrss * 1024)
    return cost


def checked_usage(folder: Path, shards: int) -> dict[str, object]:
    usage = json.loads((folder / "out/a_usage.json").read_text())
    expected = shaped_trace.totals(shards)
    if {name: usage[name] for name in expected} != expected or usage["quality"]["rows"] != shards * shaped_trace.ROWS:
        sys.exit(f"The totals of {shards} shards are wrong")
    return dict(usage)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the shards, which are kept, and the scratch space")
    parser.add_argument("--shards", type=int, default=1719)
    asked = parser.parse_args()
    folder, costs, millions = asked.folder.absolute(), {}, int(asked.shards)
    small, large = (shaped_trace.generate(folder, shards) for shards in (40, millions))

    def has_staged_half(cost: Cost) -> bool:
        return cost.scratch > millions * shaped_trace.ROWS * 7

    def has_summed_some(_: Cost) -> bool:
        return len(list(folder.glob("home/scratch/trace-*/*-*.json"))) > millions // 5

    costs[40] = run(small, folder, Cost())
    checked_usage(folder, 40)
    costs[millions] = Cost()
    for until in (has_staged_half, has_summed_some, lambda _: False):
        run(large, folder, costs[millions], until=until)
    checked_usage(folder, millions)

    print(f"{describe_testbed().name}: the totals are exact")
    for shards, cost in costs.items():
        each = cost.cpu / shards
        print(
            f"{shards} million: {cost.seconds:.0f} s, {cost.cpu:.1f} CPU s, {each:.3f} a million "
            f"({each / costs[40].cpu * 40:.2f} times), memory {cost.memory / 1e9:.2f} GB, "
            f"scratch {cost.scratch / 1e9:.2f} GB"
        )


if __name__ == "__main__":
    main()
