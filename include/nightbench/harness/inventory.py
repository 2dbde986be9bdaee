"""Prints an interpreter's version and packages as JSON. It runs under that interpreter: standard library only."""

import json
import platform
import sys
from importlib import metadata

if __name__ == "__main__":
    packages = [
        {
            "name": each.metadata["Name"],
            "version": each.version,
            "requires": each.requires or [],
            "origin": json.loads(each.read_text("direct_url.json") or "null"),
        }
        for each in metadata.distributions()
        if each.metadata["Name"]
    ]
    with open(sys.argv[1], "w") as out:  # noqa: PTH123
        json.dump({"python": platform.python_version(), "packages": packages}, out)
