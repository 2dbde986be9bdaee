"""Counts the instructions of a C program and of a Python benchmark, while other processes load every core.

Each gets nights of unchanged code, and then one after a commit that adds 1% to its work. It takes about 20 minutes.
"""

import argparse
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from live_night import git, live_night

PROGRAMS = {
    "c": (
        'build = "cc -O2 -g -o tool tool.c"\ncommand = "./tool"',
        "tool.c",
        "static volatile int sum;\nvoid work(void) {\n  for (int i = 0; i < SIZE * 20000; i++) sum += i;\n}\n"
        "int main(void) { work(); }\n",
    ),
    "python": (
        'runner = "asv"',
        "tool.py",
        "import json\ndef work():\n    json.loads(json.dumps({str(i): [i, {i}.pop()] for i in range(SIZE * 20)}))\n",
    ),
}
BENCHMARK = "import tool\ndef time_work(): tool.work()\n"
SETTINGS = '[suites.tool]\nrepo = "tool"\ninstructions = true\n'
ONLY_COUNTS = '[[suites.tool.rules]]\nmatch = "*"\nmetric = "{}"\nignore = true\n'


def run(folder: Path, language: str, nights: int) -> None:
    settings, file, source = PROGRAMS[language]
    (folder / "tool/benchmarks").mkdir(parents=True)
    (folder / "tool/benchmarks/__init__.py").write_text(BENCHMARK)
    rules = "".join(map(ONLY_COUNTS.format, ("time", "cpu time", "peak memory")))
    (folder / "nightbench.toml").write_text(f"{SETTINGS}{settings}\n{rules}")
    git(folder / "tool", "init")

    def commit(size: int) -> None:
        (folder / "tool" / file).write_text(source.replace("SIZE", str(size)))
        git(folder / "tool", "add", ".")
        git(folder / "tool", "commit", "--no-gpg-sign", "-m", f"Do {size} parts")

    commit(100)
    readings = (each for _ in range(nights) for each in live_night(folder, "tool").summary.suites["tool"].readings)
    counts = [each.value for each in readings if each.metric == "instructions"]
    print(f"{language}: {len(counts)} nights from {min(counts):,.0f} to {max(counts):,.0f}", end=", ")
    print(f"which is {max(counts) / min(counts) - 1:.4%} apart")
    commit(101)
    print(live_night(folder, "tool"), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, for the repositories and the stores")
    parser.add_argument("--nights", type=int, default=20)
    parser.add_argument("--load", type=int, default=os.cpu_count(), help="how many busy processes to start")
    given = parser.parse_args()
    with ExitStack() as stack:
        for _ in range(given.load):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        for language in PROGRAMS:
            run(given.folder.absolute() / language, language, given.nights)


if __name__ == "__main__":
    main()
