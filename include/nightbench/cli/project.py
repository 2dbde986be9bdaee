"""The files that make a folder a nightbench project."""

from pathlib import Path

import nightbench

PARTS = ("nightbench.toml", "dags", "plugins")


def template() -> Path:
    """The wheel carries a copy of the checkout's own."""
    package = Path(nightbench.__file__).parent
    return package / "project" if (package / "project").is_dir() else package.parents[1]
