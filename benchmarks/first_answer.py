"""Times `nightbench compare` in a clone with no settings: with no change, and then with a patch that slows it.

Each run has an empty home, so the builds count. uv's, Go's and Cargo's own caches are as they are.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

MILESTONES = ("Worse:", "Cause:", "Changed:", "Result:")


def compare(program: Path, clone: Path, longest: float) -> None:
    with tempfile.TemporaryDirectory() as home:
        start, left = time.monotonic(), list(MILESTONES)
        command = [str(program), "compare", "--budget", f"{longest:.0f}s"]
        with subprocess.Popen(
            command,
            cwd=clone,
            env=os.environ | {"NIGHTBENCH_HOME": home},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            for line in process.stdout or ():
                if (first := line.partition(" ")[0]) in left or first == "nightbench:":
                    left = [each for each in left if each != first]
                    print(f"{time.monotonic() - start:6.1f} s  {line.strip()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="nightbench, as installed from its wheel")
    parser.add_argument("repository", type=Path)
    parser.add_argument("patch", type=Path, help="what `git diff` printed for the slowdown")
    parser.add_argument("--budget", type=float, default=120, help="in seconds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, options.repository.resolve().name)
        subprocess.run(["git", "clone", "--quiet", options.repository, clone], check=True)
        print("With no change")
        compare(options.program.absolute(), clone, options.budget)
        subprocess.run(["git", "apply", options.patch.resolve()], cwd=clone, check=True)
        print("With the patch")
        compare(options.program.absolute(), clone, options.budget)


if __name__ == "__main__":
    main()
