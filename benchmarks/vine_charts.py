"""CPU time and peak memory of `nightbench vine` on long synthetic logs.

The targets: a million rows in at most 10 CPU seconds and 400 MB, and no more memory for ten million.
The longer log takes about 3.6 GB in the temporary folder.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from nightbench.suites.taskvine.suite import SAMPLE

MOST_CPU_SECONDS_A_MILLION = 10
MOST_BYTES = 400e6
MOST_GROWTH = 1.1
ROWS_AT_ONCE = 100_000


def write_log(path: Path, rows: int) -> None:
    """The sample's columns, with counters that climb and gauges that jump at random, the worst case for thinning."""
    import numpy as np
    import pyarrow
    from pyarrow import csv

    header = SAMPLE.read_text().partition("\n")[0]
    counted = ("tasks_submitted", "tasks_dispatched", "tasks_done")
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(f"{header}\n".encode())
        for start in range(0, rows, ROWS_AT_ONCE):
            row = np.arange(start, min(rows, start + ROWS_AT_ONCE)) + 1
            columns: dict[str, object] = {}
            for name in header.split()[1:]:
                if name == "timestamp":
                    columns[name] = 1_750_000_000_000_000 + row * 50_000 + random.integers(0, 40_000, len(row))
                elif name.startswith(("time_", "bytes_")):
                    columns[name] = row * len(name) * 500
                elif name in counted:
                    columns[name] = row
                elif name == "bandwidth":
                    columns[name] = random.integers(0, 10**8, len(row)) / 1e6
                else:
                    columns[name] = random.integers(0, 400, len(row))
            csv.write_csv(pyarrow.table(columns), file, csv.WriteOptions(include_header=False, delimiter=" "))


def chart(log: Path, rows: int) -> tuple[float, int]:
    """The command's CPU seconds and peak bytes."""
    child = subprocess.Popen([sys.executable, "-m", "nightbench", "vine", log], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("nightbench vine failed")
    summary = json.loads(Path(f"{log}.summary.json").read_text())
    if summary["final"]["tasks_done"] != rows or len(list(log.parent.glob("*.svg"))) != 10:
        sys.exit("nightbench vine gave a wrong result")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    met, peaks = True, []
    for rows in sorted(parser.parse_args().rows):
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "performance")
            # In another process, because a child's ru_maxrss starts from this one's peak.
            with ProcessPoolExecutor(1) as writer:
                writer.submit(write_log, log, rows).result()
            seconds, peak = chart(log, rows)
            print(f"{rows:>12,} rows, {log.stat().st_size / 1e6:6,.0f} MB: {seconds:5.1f} CPU s, {peak / 1e6:4.0f} MB")
        peaks.append(peak)
        met &= seconds <= MOST_CPU_SECONDS_A_MILLION * max(1, rows / 1e6) and peak <= MOST_BYTES
    print(f"Memory for the longest log over that for the shortest: {peaks[-1] / peaks[0]:.2f}")
    if not met or peaks[-1] > MOST_GROWTH * peaks[0]:
        sys.exit("A target was missed")


if __name__ == "__main__":
    main()
