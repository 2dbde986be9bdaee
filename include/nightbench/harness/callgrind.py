"""Turns callgrind's files into stacks. They hold each function's own count and the calls between two, but no stacks."""

import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import Workspace
from nightbench.harness.profiling import Frames, is_plumbing

OPTIONS = ("--tool=callgrind", "--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--separate-recs=1")

_SMALLEST_SHARE = 2e-4
"""Of the whole. Less than this is not split further among callers."""
_MOST_ADDRESSES = 40_000
_NAMED = re.compile(r"(c?ob|c?f[nlie])=\((\d+)\)(?: (.*))?")
_PARAMETERS_OR_HASH = re.compile(
    r"(?<!^)(?<!::)\((?!anonymous|below).*|::h[0-9a-f]{16}.*|(\.(part|isra|constprop|cold|llvm)(\.\d+)?)+$"
)


class CompiledFunction(NamedTuple):
    program: str
    """The executable or library."""
    name: str
    file: str


class Site(NamedTuple):
    function: CompiledFunction
    address: int


_Named = tuple[CompiledFunction, tuple[tuple[str, str], ...]]
"""A function, with its frame and those of the functions that were inlined at some place in it."""


@dataclass
class CallGraph:
    own: Counter[Site] = field(default_factory=Counter)
    callers: dict[tuple[str, str], Counter[Site]] = field(default_factory=lambda: defaultdict(Counter))
    """By the callee's program and name: what it and its callees cost, from each place that calls it."""

    def read(self, lines: Iterable[str]) -> None:
        """Add one process."""
        names: dict[tuple[str, str], str] = {}
        now, function, is_a_call = dict[str, str](), CompiledFunction("", "", ""), False
        for line in lines:
            if line.startswith("0x"):
                address, cost, *_ = *line.split(), "0"
                costs = self.callers[now.pop("cob", function.program), now["cfn"]] if is_a_call else self.own
                costs[Site(function, int(address, 16))] += int(cost)
                is_a_call = False
            elif line.startswith("calls="):
                is_a_call = True
            elif named := _NAMED.match(line):
                key, number, text = named.groups()
                table = key[-2:] if key[-2:] in ("ob", "fn") else "file"
                now[key] = names.setdefault((table, number), text)
                if key == "fn":
                    function = CompiledFunction(now.get("ob", ""), now["fn"], now.get("fl", "???"))

    def stacks(self, workspace: Workspace, deadline: Deadline) -> Iterator[tuple[Frames, int]]:
        """Each function's own count is exact. It is shared among its callers by what their calls of it cost in all."""
        inlined = self._inlined(workspace, deadline)

        def merged(costs: Counter[Site]) -> list[tuple[_Named, int]]:
            """The costliest first."""
            found = Counter[_Named]()
            for site, cost in costs.items():
                found[site.function, tuple(inlined.get(site) or [_frame(site.function)])] += cost
            return (+found).most_common()

        callers, least = {key: merged(each) for key, each in self.callers.items()}, self.own.total() * _SMALLEST_SHARE
        waiting = [([function], frames, cost) for (function, frames), cost in merged(self.own)]
        while waiting:
            chain, frames, cost = waiting.pop()
            above = [each for each in callers.get(chain[-1][:2], ()) if each[0][0] not in chain]
            if not above:
                yield list(frames), cost
                continue
            whole = sum(weight for _, weight in above)
            shares = [(site, cost * weight // whole) for site, weight in above[1:] if cost * weight >= least * whole]
            for (caller, its_frames), share in (*shares, (above[0][0], cost - sum(each for _, each in shares))):
                waiting.append(([*chain, caller], its_frames + frames, share))

    def _inlined(self, workspace: Workspace, deadline: Deadline) -> dict[Site, Frames]:
        """For the costliest places with debug information: their function, and those that were inlined there."""
        by_program: dict[str, list[Site]] = defaultdict(list)
        costs = (each for counts in (self.own, *self.callers.values()) for each in counts.items())
        for site, _ in nlargest(_MOST_ADDRESSES, costs, key=lambda each: each[1]):
            if site.function.file != "???" and not is_plumbing(site.function.program):
                by_program[site.function.program].append(site)
        found: dict[Site, Frames] = {}
        for program, sites in by_program.items() if shutil.which("addr2line") else ():
            frames = _looked_up(program, {each.address for each in sites}, workspace, deadline)
            found |= {each: frames[each.address] for each in sites if frames.get(each.address)}
        return found


def _looked_up(program: str, addresses: Collection[int], workspace: Workspace, deadline: Deadline) -> dict[int, Frames]:
    folder, found = workspace.subfolder("addresses"), dict[int, Frames]()
    (folder / "asked").write_text("".join(f"{each:#x}\n" for each in sorted(addresses)))
    command = ["addr2line", "--addresses", "--functions", "--inlines", "--demangle", f"--exe={program}", "@asked"]
    with workspace.start(command, cwd=folder, log=folder / "answer", pass_env=()) as child:
        child.wait(deadline)
    lines = [
        each
        for each in (folder / "answer").read_text(errors="replace").splitlines()
        if not each.startswith("addr2line:")
    ]
    for address, block in re.findall(r"^(0x[0-9a-f]+)\n((?:(?!0x).*\n)*)", "\n".join([*lines, ""]), re.MULTILINE):
        named = zip(block.splitlines()[::2], block.splitlines()[1::2], strict=False)  # the innermost comes first
        found[int(address, 16)] = [
            (_plain(name), place.rpartition(":")[0]) for name, place in named if "??" not in (name, place[:2])
        ][::-1]
    return found


def _frame(function: CompiledFunction) -> tuple[str, str]:
    has_source = function.file != "???" and not is_plumbing(function.program)
    return _plain(function.name), function.file if has_source else function.program


def _plain(name: str) -> str:
    """Without what may differ between two builds of the same function."""
    return _PARAMETERS_OR_HASH.sub("", name).replace(" (", "(")


def read_call_graph(files: Iterable[Path]) -> CallGraph:
    graph = CallGraph()
    for file in files:
        with file.open(errors="replace") as lines:
            graph.read(lines)
    return graph
