"""Nightly benchmarks that tell a team what got slower, and why.

The public Python API is here, and docs/python.md describes it.

Every name of version 0.1.0 keeps working, those in the subpackages included. From 0.2.0 on, only the top of the package
(`nightbench.__all__`), the commands, the settings and the routes are promised. Any other new name may move or go.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from nightbench import compat

__version__ = "0.2.0"

if TYPE_CHECKING:
    from nightbench.api import *  # noqa: F403
else:

    def __getattr__(name):
        """The API is imported when it is first used, so that `nightbench --help` stays quick."""
        if name == "__all__" or (not name.startswith("_") and name in import_module("nightbench.api").__all__):
            return getattr(import_module("nightbench.api"), name)
        raise AttributeError(f"module 'nightbench' has no attribute {name!r}")


compat.install()
