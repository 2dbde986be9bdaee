"""The suites that nightbench knows. A new one needs its folder and a line here, and nothing else."""

from typing import Any

from nightbench.suites import command, ipyparallel, joblib, kfp, taskvine, trace
from nightbench.suites.contract import Suite

BUILT_IN: dict[str, type[Suite[Any]]] = {
    "kfp": kfp.SUITE,
    "trace": trace.SUITE,
    "joblib": joblib.SUITE,
    "ipyparallel": ipyparallel.SUITE,
    "taskvine": taskvine.SUITE,
}

DECLARED: type[Suite[Any]] = command.SUITE
"""What any other `[suites.<name>]` table is."""
