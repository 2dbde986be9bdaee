"""What `nightbench trace` costs on generated traces, beside zcat on the same files. The figures are synthetic.

speed: CPU seconds for each further million events, between one size and ten times that. Spark's start varies by
       several CPU seconds, which drowns the difference between closer sizes.
scale: CPU time and peak memory on Parquet, at four times those sizes.

Each figure is of the command's whole process tree. The engines must agree on every total.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from nightbench.harness.testbed import describe_testbed
from nightbench.model.units import quantity
from nightbench.suites.trace.synthetic import Kind, write_shard

SHARDS = 8
EVENTS_A_PARQUET_SHARD = 1_000_000
"""As in the published trace."""
WHOLE_CLUSTER = 3_000_000_000

SPEED_TARGETS: dict[tuple[str, Kind], float | None] = {
    ("duckdb", "json.gz"): 1.5,
    ("duckdb", "parquet"): None,
    ("spark", "json.gz"): 6,
    ("spark", "parquet"): 2,
}
SCALE_TARGETS = {"duckdb": (["--memory", "1GB"], 1.5e9), "spark": ([], 4e9)}
MOST_GROWTH = 15


@dataclass(frozen=True)
class Cost:
    cpu: float
    peak: int


def cost(command: list[str | Path], folder: Path) -> Cost:
    """Every process is waited for by its parent, so the kernel's account of our child holds the whole tree's CPU."""
    environment = os.environ | {"NIGHTBENCH_HOME": str(folder / "home")}
    with tempfile.TemporaryFile() as errors:
        child = psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        peaks: dict[int, int] = {}
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            with suppress(psutil.Error, OSError, IndexError):
                for process in (child, *child.children(recursive=True)):
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peaks[process.pid] = int(status.partition("VmHWM:")[2].split()[0]) * 1024
            time.sleep(0.2)
        if ended[1]:
            errors.seek(0)
            sys.exit(errors.read().decode())
    # The sum of each process's own peak, which is never below the peak of their sum.
    return Cost(ended[2].ru_utime + ended[2].ru_stime, sum(peaks.values()))


def trace(folder: Path, events: int, kind: Kind) -> Path:
    path = folder / f"{events}-{kind}"
    if not path.exists():
        shards = max(SHARDS, events // EVENTS_A_PARQUET_SHARD)
        with ProcessPoolExecutor() as pool:
            for written in [pool.submit(write_shard, path, events, shard, shards, 0, kind) for shard in range(shards)]:
                written.result()
    return path


def job(folder: Path, events: int, engine: str, kind: Kind, *options: str) -> Cost:
    command = [sys.executable, "-m", "nightbench", "trace", str(trace(folder, events, kind)), "--engine", engine]
    spent = cost([*command, "--cluster", "generated", "--out", "out", *options], folder)
    usage = json.loads((folder / "out" / "generated_usage.json").read_text())
    totals, first = json.dumps(usage["by_tier"]), folder / f"{events}.totals"
    if first.exists() and first.read_text() != totals:
        sys.exit(f"{engine} on {kind} gave other totals for {events:,} events than the first run did")
    first.write_text(totals)
    return spent


def judged(value: float, target: float | None) -> str:
    return f"{value:.2f}" + (f" (at most {target:g}: {'met' if value <= target else 'MISSED'})" if target else "")


def row(*cells: str, header: bool = False) -> None:
    print(f"| {' | '.join(cells)} |" + (f"\n{'|---' * len(cells)}|" if header else ""), flush=True)


def speed(folder: Path, sizes: tuple[int, int], repeats: int) -> None:
    rounds: dict[tuple[str, str, int], list[float]] = {}
    for _ in range(repeats):
        for events in sizes:
            unzipped = cost(["zcat", *sorted(trace(folder, events, "json.gz").iterdir())], folder)
            rounds.setdefault(("zcat", "json.gz", events), []).append(unzipped.cpu)
            for engine, kind in SPEED_TARGETS:
                rounds.setdefault((engine, kind, events), []).append(job(folder, events, engine, kind).cpu)

    print(f"\nCPU seconds, the least of {repeats}\n")
    row("", *(f"{size:,} events" for size in sizes), "each further million", "times zcat", header=True)
    baseline = 0.0
    for (program, form), target in {("zcat", "json.gz"): None, **SPEED_TARGETS}.items():
        small, large = (min(rounds[program, form, events]) for events in sizes)
        further = (large - small) / (sizes[1] - sizes[0]) * 1e6
        baseline = baseline or further
        row(f"{program}, {form}", f"{small:.1f}", f"{large:.1f}", f"{further:.2f}", judged(further / baseline, target))


def scale(folder: Path, events: int) -> None:
    print("\nCPU seconds on Parquet, and the peak at the larger size\n")
    row("", f"{events:,} events", f"{10 * events:,}", "growth", "peak GB", "3 billion (an estimate)", header=True)
    for engine, (options, most_memory) in SCALE_TARGETS.items():
        small, large = (job(folder, size, engine, "parquet", *options) for size in (events, 10 * events))
        row(
            " ".join([engine, *options]),
            f"{small.cpu:.1f}",
            f"{large.cpu:.1f}",
            judged(large.cpu / small.cpu, MOST_GROWTH),
            judged(large.peak / 1e9, most_memory / 1e9),
            quantity((large.cpu - small.cpu) / (9 * events) * WHOLE_CLUSTER, "s"),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["speed", "scale"])
    parser.add_argument("--events", type=int, default=1_000_000, help="the smallest size")
    parser.add_argument("--repeats", type=int, default=2, help="of speed")
    asked = parser.parse_args()
    print(describe_testbed().name)
    with tempfile.TemporaryDirectory() as folder:
        if asked.only != "scale":
            speed(Path(folder), (asked.events, 10 * asked.events), asked.repeats)
        if asked.only != "speed":
            scale(Path(folder), 4 * asked.events)


if __name__ == "__main__":
    main()
