"""Times a first `./run nightly` in fresh clones of this repository, at HEAD and at another revision in turn.

Each night has an empty home, so the subjects' builds count. One night of each comes first, untimed, to make the
clone's environment and fill uv's cache.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]


def clone(revision: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", "--detach", revision], cwd=folder, check=True)
    return folder


def night(checkout: Path) -> float:
    with tempfile.TemporaryDirectory() as home:
        start, env = time.monotonic(), os.environ | {"NIGHTBENCH_HOME": home}
        subprocess.run(["./run", "nightly"], cwd=checkout, env=env, stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base", help="a commit or a tag")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        base, head = sides = [clone(options.base, Path(folder, "base")), clone("HEAD", Path(folder, "head"))]
        seconds: dict[Path, list[float]] = {base: [], head: []}
        for side in sides:
            night(side)
        for number in range(options.rounds):
            for side in reversed(sides) if number % 2 else sides:
                seconds[side].append(night(side))
    for side, taken in seconds.items():
        print(f"{side.name}: {', '.join(f'{each:.1f} s' for each in taken)}")
    print(f"head / base, of the medians: {median(seconds[head]) / median(seconds[base]):.2f}")


if __name__ == "__main__":
    main()
