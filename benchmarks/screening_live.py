"""Real nights of the joblib suite, at the nightly preset and the default budget, on a git clone of its newest release.

Each night after the first follows one commit. It takes up to an hour.
"""

import argparse
import ast
import subprocess
import sys
import tarfile
from pathlib import Path

from live_night import git, live_night

SETTINGS = '[suites.joblib]\nsubject = ["./joblib", "numpy"]\nprofile = false\n'
SHORT_BUDGET = 'analysis.budget = "5m"\n'
"""For the first commit, which reaches only the benchmarks that start a process. Those would take the rest."""
SLOWER = """
import time
start = time.perf_counter()
class Dawdling(self.fileobj_factory):
    def close(self):
        super().close()
        until = start + (time.perf_counter() - start) * 1.1
        while time.perf_counter() < until:
            pass
return Dawdling(fileobj, "wb", compresslevel=compresslevel or 9)
"""
COMMITS = {
    "Edit a function that no benchmark runs": ("memory.py", "Memory.reduce_size", "unused = None"),
    "Compress with bz2 10% more slowly": ("compressor.py", "BZ2CompressorWrapper.compressor_file", SLOWER),
    "Edit a function that every dump runs": ("numpy_pickle.py", "dump", "unused = None"),
}
"""Each puts its lines at the start of a function."""


def insert(file: Path, function: str, text: str) -> None:
    node: ast.Module | ast.ClassDef | ast.FunctionDef = ast.parse(source := file.read_text())
    for name in function.split("."):
        node = next(e for e in node.body if isinstance(e, ast.ClassDef | ast.FunctionDef) and e.name == name)
    first, lines = node.body[bool(ast.get_docstring(node))], source.splitlines()
    lines[first.lineno - 1 : first.lineno - 1] = [" " * first.col_offset + each for each in text.strip().splitlines()]
    file.write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, for the clone and the store")
    folder = parser.parse_args().folder.absolute()
    folder.mkdir()
    download = ["download", "--quiet", "--no-deps", "--no-binary", "joblib", "--dest", str(folder), "joblib"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    git(clone := next(folder.glob("joblib-*/")).rename(folder / "joblib"), "init")

    for title, edit in {"The release": None, **COMMITS}.items():
        if edit:
            insert(clone / "joblib" / edit[0], *edit[1:])
        git(clone, "add", ".")
        git(clone, "commit", "--no-gpg-sign", "-m", title)
        (folder / "nightbench.toml").write_text(SHORT_BUDGET * (title == next(iter(COMMITS))) + SETTINGS)
        night = live_night(folder, "joblib")
        measuring = night.summary.suites["joblib"].seconds
        print(f"{title}: {night.seconds:.0f} s, of which {measuring:.0f} s for the night's own measuring")
        print(
            "  Settled:", ", ".join(f"{share:.0%} after {night.seconds_until(share)} s" for share in (0.8, 0.9, 0.95))
        )
        print(night, flush=True)


if __name__ == "__main__":
    main()
