"""Measures the KFP SDK under the subject's interpreter.

This process only imports and forks. Each figure comes from a copy of it, so none depends on what ran before.
"""

from __future__ import annotations

import gc
import subprocess
import sys
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nightbench.harness.probe import Probe


def main(probe: Probe) -> None:
    kfp = import_module("kfp")
    gc.freeze()
    for case in probe.each(probe.request["cases"], itemgetter("benchmark")):
        probe.send("progress", of=case["benchmark"])
        if case["kind"] != "import" and not hasattr(kfp.dsl, "container_component"):
            reason = f"It needs the SDK 2.0 or newer, and this is {kfp.__version__}"
            probe.send("omission", benchmark=case["benchmark"], reason=reason, failed=False)
        else:
            probe.apart(case["benchmark"], partial(_KINDS[case["kind"]], probe, case))


def _time_import(probe: Probe, case: Mapping[str, Any]) -> None:
    """In a new interpreter, whose start counts too. A trace needs none, since this process has imported the same."""
    start = partial(subprocess.run, [sys.executable, "-c", "import kfp"], check=True)
    if probe.is_tracing:
        probe.leave_trace(case["benchmark"])
    elif times := probe.measure(case["benchmark"], probe.TimedCall(start, is_primed=True)):
        probe.send("measurement", benchmark=case["benchmark"], metric="time", **times)


def _time_compile(probe: Probe, case: Mapping[str, Any]) -> None:
    from .compiling import compilation, prime

    prime()
    with compilation(case) as work:
        if times := probe.measure(case["benchmark"], probe.TimedCall(work.run, work.before, is_primed=True)):
            probe.leave_trace(case["benchmark"])
            probe.send("measurement", benchmark=case["benchmark"], metric="time", **times)
            size = work.package.stat().st_size
            probe.send("measurement", benchmark=case["benchmark"], metric="package size", samples=[size])


def _make_package(probe: Probe, case: Mapping[str, Any]) -> None:
    from .compiling import compilation

    with compilation(case) as work:
        work.run()
        Path(case["package"]).write_bytes(work.package.read_bytes())


def _time_client(probe: Probe, case: Mapping[str, Any]) -> None:
    from .client import ClientCalls

    calls = ClientCalls(probe, probe.request["server"], case)
    with calls.timed(case["name"]) as call:
        times = probe.measure(case["benchmark"], call)
    if times:
        probe.leave_trace(case["benchmark"], made=[calls.package] if case["name"] == "upload" else [])
        probe.send("measurement", benchmark=case["benchmark"], metric="time", **times)


_KINDS = {"import": _time_import, "compile": _time_compile, "package": _make_package, "client": _time_client}
