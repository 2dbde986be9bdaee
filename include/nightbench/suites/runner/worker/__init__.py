"""Runs a user's benchmarks under the subject's interpreter: those that the request wants, or else it lists them all."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nightbench.harness.probe import Probe


def main(probe: Probe) -> None:
    tools = probe.request["tools"]
    if probe.request["runner"] == "asv":
        # The subject may hold another release of it.
        sys.path.insert(0, tools)
        import_module("asv_runner")
        sys.path.remove(tools)
    sys.path.append(tools)  # last, so that the subject's own pytest and plugins are used
    import_module(f".for_{probe.request['runner']}", __name__).run(probe)
