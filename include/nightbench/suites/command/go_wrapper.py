"""Runs one of Go's test programs with a profile, in `go test`'s place. Standard library only.

Usage: python go_wrapper.py FOLDER PROGRAM ARGUMENT... The folder's file `options` holds the options to add, of which
the last lacks the profile's path.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    stem, start = Path(sys.argv[1], str(os.getpid())), time.monotonic()
    options = f"{stem.with_name('options').read_text()}{stem}.pprof".split("\n")
    code = subprocess.call([*sys.argv[2:], *options])
    stem.with_suffix(".seconds").write_text(str(time.monotonic() - start))
    sys.exit(code)
