"""Chooses how instructions are counted on this machine. harness/instruments/counters.py is the child's side."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from nightbench.harness.instruments.counters import has_hardware_counter
from nightbench.model.measurement import INSTRUCTIONS, Measurement
from nightbench.model.result import Omission

INSTALL_VALGRIND = "install Valgrind, as with `apt install valgrind`"
NO_COUNTER = Omission(
    benchmark=INSTRUCTIONS.name,
    reason=f"Nothing here can count them: {INSTALL_VALGRIND}, or use a machine that gives users its hardware counters",
    failed=False,
)
STEADY = {"PYTHONHASHSEED": "0"}
"""Variables for a process that is counted."""


@dataclass(frozen=True)
class InstructionCounter:
    valgrind: str | None
    """Its path, or None for the hardware's counter."""

    @property
    def slowdown(self) -> float:
        return 100 if self.valgrind else 1

    def prefix(self, folder: Path, *, with_children: bool) -> list[str]:
        """What goes before a command. Valgrind writes a file into the folder as each process ends."""
        if not self.valgrind:
            return []
        options = ["--tool=cachegrind", "--cache-sim=no", f"--trace-children={'yes' if with_children else 'no'}"]
        return [self.valgrind, *valgrind_options(folder, "cachegrind"), *options]

    def request(self, folder: Path) -> dict[str, str | None]:
        return {"valgrind": str(folder) if self.valgrind else None}

    def marked(self, found: Measurement) -> Measurement:
        """The two ways give different counts, so each has series of its own."""
        parameters = {**found.parameters, "counter": "valgrind" if self.valgrind else "hardware"}
        return found.but(metric=INSTRUCTIONS, parameters=parameters, warmups=())


def valgrind_options(folder: Path, tool: str) -> list[str]:
    place = str(folder).replace("%", "%%")
    return ["--quiet", "--vgdb=no", f"--log-file={place}/%p.log", f"--{tool}-out-file={place}/%p.out"]


def find_counter() -> InstructionCounter | None:
    if has_hardware_counter():
        return InstructionCounter(None)
    return InstructionCounter(path) if (path := shutil.which("valgrind")) else None


def not_counted(benchmark: str, reason: str) -> Omission:
    """Under a name of its own, since the benchmark's other metrics stand."""
    return Omission(benchmark=f"{benchmark} ({INSTRUCTIONS.name})", reason=reason, failed=False)
