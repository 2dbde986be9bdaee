"""What the benchmarks of `Parallel`, `Memory` and `hash` have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nightbench.harness.probe import Probe


class JoblibWorkload(ABC):
    """Only `run` is timed."""

    is_first_call = False
    """Whether it is about a process's first call, so that there is one sample and no warm-up."""
    is_primed = False
    """Whether `set_up` has made the same call already."""
    writes = True

    def __init__(self, probe: Probe, case: Mapping[str, Any]) -> None:
        self.probe, self.case, self.parameters = probe, case, case["parameters"]
        self.dataset = {**case["dataset"], **case["dataset"]["parameters"]} if case["dataset"] else {}
        self.folder = Path(mkdtemp(dir=probe.request["folder"]))

    @abstractmethod
    def set_up(self) -> None: ...

    def before_each(self) -> None:
        return

    @abstractmethod
    def run(self) -> Any: ...

    @abstractmethod
    def check(self, outcome: Any) -> None:
        """Raise unless `run` gave what it should."""

    def figures(self, seconds: float) -> dict[str, float]:
        """By metric, the figures of a call that took this long."""
        return {"time": seconds, "time each": seconds / self.parameters.get("tasks", self.parameters.get("calls", 1))}

    def close(self) -> None:
        return
