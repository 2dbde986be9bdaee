"""What `nightbench trace` costs on generated traces, beside zcat on the same files. The figures are synthetic.

It gives the CPU seconds for each further million events, between one size and ten times that. Spark's start varies by
several CPU seconds, which drowns the difference between closer sizes.
Each figure is of the command's whole process tree. The engines must agree on every total.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from nightbench.harness.testbed import describe_testbed
from nightbench.suites.trace.synthetic import Kind, write_shard

SHARDS = 8
EVENTS_A_PARQUET_SHARD = 1_000_000
"""As in the published trace."""

SPEED_TARGETS: dict[tuple[str, Kind], float | None] = {
    ("duckdb", "json.gz"): 1.2,
    ("duckdb", "parquet"): 0.3,
    ("spark", "json.gz"): 4,
    ("spark", "parquet"): 1.2,
}


def cpu_seconds(command: list[str | Path], folder: Path) -> float:
    """Every process is waited for by its parent, so the kernel's account of our child holds the whole tree's CPU."""
    environment = os.environ | {"NIGHTBENCH_HOME": str(folder / "home")}
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, used = os.wait4(child.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(errors.read().decode())
    return used.ru_utime + used.ru_stime


def trace(folder: Path, events: int, kind: Kind) -> Path:
    path = folder / f"{events}-{kind}"
    if not path.exists():
        shards = max(SHARDS, events // EVENTS_A_PARQUET_SHARD)
        with ProcessPoolExecutor() as pool:
            for written in [pool.submit(write_shard, path, events, shard, shards, 0, kind) for shard in range(shards)]:
                written.result()
    return path


def job(folder: Path, events: int, engine: str, kind: Kind) -> float:
    command = [sys.executable, "-m", "nightbench", "trace", str(trace(folder, events, kind)), "--engine", engine]
    spent = cpu_seconds([*command, "--cluster", "generated", "--out", "out"], folder)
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
            unzipped = cpu_seconds(["zcat", *sorted(trace(folder, events, "json.gz").iterdir())], folder)
            rounds.setdefault(("zcat", "json.gz", events), []).append(unzipped)
            for engine, kind in SPEED_TARGETS:
                rounds.setdefault((engine, kind, events), []).append(job(folder, events, engine, kind))

    print(f"\nCPU seconds, the least of {repeats}\n")
    row("", *(f"{size:,} events" for size in sizes), "each further million", "times zcat", header=True)
    baseline = 0.0
    for (program, form), target in {("zcat", "json.gz"): None, **SPEED_TARGETS}.items():
        small, large = (min(rounds[program, form, events]) for events in sizes)
        further = (large - small) / (sizes[1] - sizes[0]) * 1e6
        baseline = baseline or further
        row(f"{program}, {form}", f"{small:.1f}", f"{large:.1f}", f"{further:.2f}", judged(further / baseline, target))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=1_000_000, help="the smallest size")
    parser.add_argument("--repeats", type=int, default=2)
    asked = parser.parse_args()
    print(describe_testbed().name)
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder), (asked.events, 10 * asked.events), asked.repeats)


if __name__ == "__main__":
    main()
