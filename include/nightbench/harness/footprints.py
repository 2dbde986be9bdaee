"""Turns what a traced worker saw into a footprint for each benchmark: one digest of all that its work depends on.

docs/footprints.md says what counts, and why.
"""

import json
import os
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from nightbench.harness import outlines
from nightbench.harness.contents import CHECKED_OUT, Contents, file_digest
from nightbench.harness.deadline import Deadline
from nightbench.harness.installed import built_files
from nightbench.harness.processes import Command, Workspace
from nightbench.harness.worker import Message
from nightbench.model.document import digest
from nightbench.model.footprint import Footprints

_NO_INPUTS = ("/proc/", "/sys/", "/dev/")
_LARGEST_INPUT_TO_READ = 64_000_000
_SECONDS_TO_PARSE = 600


class Function(NamedTuple):
    first_line: int
    last_line: int
    digest: str
    reads_docstrings: bool


class Module(NamedTuple):
    outline: str
    docstrings: str = ""
    functions: Sequence[Function] = ()

    def function_at(self, line: int) -> int | None:
        place = bisect_right(self.functions, line, key=lambda each: each.first_line) - 1
        return place if place >= 0 and line <= self.functions[place].last_line else None


@dataclass
class Trace:
    ran: set[tuple[str, int]] = field(default_factory=set)
    """The file and first line of each piece of code; 0 for a module's top level."""
    read: set[str] = field(default_factory=set)
    made: set[str] = field(default_factory=set)
    """Digests of the inputs that the worker made for it."""
    unfollowed: str | None = None

    def add(self, other: "Trace") -> None:
        self.ran |= other.ran
        self.read |= other.read
        self.made |= other.made
        self.unfollowed = self.unfollowed or other.unfollowed


@dataclass
class Traces:
    """Those of one subject's benchmarks, as the worker sends them; see `Probe.leave_trace`."""

    shared: Trace = field(default_factory=Trace)
    """What ran before the benchmarks, such as their imports."""
    preparations: dict[str, Trace] = field(default_factory=dict)
    benchmarks: dict[str, Trace] = field(default_factory=dict)

    def add(self, message: Message) -> None:
        ran = {(file, line) for file, line in message["ran"]}
        trace = Trace(ran, {*message["read"]}, {*message.get("made", ())}, message["unfollowed"])
        for each in message.get("needs", ()):
            trace.add(self.preparations[each])
        if "benchmark" not in message:
            self.shared.add(trace)
        else:
            (self.preparations if message["is_preparation"] else self.benchmarks)[message["benchmark"]] = trace


@dataclass
class FootprintMaker:
    contents: Contents
    workspace: Workspace
    scratch: Collection[Path] = ()
    """Besides the workspace, the folders whose files the benchmarks make themselves."""
    _modules: dict[str, Module] = field(default_factory=dict)
    _names: dict[str, str | None] = field(default_factory=dict)
    """Both by path."""
    _inputs: dict[str, str] = field(default_factory=dict)
    """By path: the digests of the files outside the subject."""

    def footprints(self, traces: Traces) -> Footprints:
        every = [traces.shared, *traces.benchmarks.values()]
        self._parse({file for trace in every for file, _ in trace.ran})
        # Native code reads files unseen, and a file can matter just by being there.
        unseen = {name: "" if name.endswith(".py") else each for name, each in self.contents.counted.items()}
        shared = digest(unseen, sorted({*self._parts(traces.shared)}))
        found = {}
        for benchmark, trace in traces.benchmarks.items():
            is_followed = not (trace.unfollowed or traces.shared.unfollowed)
            own = trace if is_followed else self._beyond_the_subject(trace)
            parts = sorted({*self._parts(own), *self._docstrings(trace, traces.shared)})
            found[benchmark] = digest(shared, parts, None if is_followed else self._all_code, length=16)
        return Footprints(benchmarks=found, inputs={file: stamp(file) for file in self._inputs})

    def _parts(self, trace: Trace) -> Iterator[tuple[str, str]]:
        yield from (("made", each) for each in trace.made)
        for file, line in trace.ran:
            if name := self._name(file):
                module = self._modules[file]
                yield name, module.outline
                if (place := module.function_at(line)) is not None:
                    yield name, f"{place} {module.functions[place].digest}"
        for file in trace.read:
            if name := self._name(file):
                yield name, self._content(file)

    def _beyond_the_subject(self, trace: Trace) -> Trace:
        """Which functions run beside threads and processes is partly chance. All of the subject's count anyway."""
        outside = {file for file, _ in trace.ran if not self.contents.name_of(file)}
        return Trace(read=trace.read | outside, made=trace.made)

    def _docstrings(self, trace: Trace, shared: Trace) -> Iterator[tuple[str, str]]:
        """They are data to a benchmark that reads any."""
        places = ((self._modules[file], self._modules[file].function_at(line)) for file, line in trace.ran)
        if any(place is not None and module.functions[place].reads_docstrings for module, place in places):
            files = {file for file, _ in trace.ran | shared.ran}
            yield from ((name, self._modules[file].docstrings) for file in files if (name := self._name(file)))

    @cached_property
    def _all_code(self) -> str:
        """For a benchmark that could run any of it. Releases from an index count as they are, to save the parsing."""
        contents, venv = self.contents, self.contents.environment.python.parents[1]
        built = {contents.name_of(str(each)) for each in built_files(venv)}
        own = (name for name in contents.counted if name in built or name.startswith(CHECKED_OUT))
        files = {name: str(contents.files[name]) for name in own if name.endswith(".py")}
        self._parse(files.values())
        modules = {name: self._modules[file] for name, file in files.items()}
        code = {name: [each.outline, *(f.digest for f in each.functions)] for name, each in modules.items()}
        return digest(contents.counted | code)

    def _name(self, file: str) -> str | None:
        """None for one that is no input."""
        if file not in self._names:
            own = (f"{each}{os.sep}" for each in (self.workspace.folder, *self.scratch))
            is_input = not file.startswith((*own, *_NO_INPUTS)) and Path(file).is_file()
            self._names[file] = self.contents.name_of(file) or (file if is_input else None)
            self._inputs |= {file: _input_digest(file)} if self._names[file] == file else {}
        return self._names[file]

    def _content(self, file: str) -> str:
        if (name := self._name(file) or "") in self.contents.digests:
            return self.contents.digests[name]
        return "" if ".dist-info/" in name else self._inputs.get(file) or file_digest(Path(file))

    def _parse(self, files: Iterable[str]) -> None:
        if not (new := [each for each in files if each not in self._modules]):
            return
        (exchange := self.workspace.subfolder("outlines") / "files.json").write_text(json.dumps(new))
        command: Command = [self.contents.environment.python, "-I", "-S", "-Wignore", outlines.__file__, exchange]
        self.workspace.run("Reading the subject's code", command, Deadline(_SECONDS_TO_PARSE), pass_env=())
        for file, found in zip(new, json.loads(exchange.read_text()), strict=True):
            functions = sorted(Function(*each) for each in found["functions"]) if found else ()
            self._modules[file] = (
                Module(found["outline"], found["docstrings"], functions) if found else Module(self._content(file))
            )


def stamp(file: str) -> str:
    """Its size and time. Unlike a digest, they can be stored for a file that holds a password."""
    with suppress(OSError):
        facts = Path(file).stat()
        return f"{facts.st_size} {facts.st_mtime_ns}"
    return "absent"


def _input_digest(file: str) -> str:
    """Both sides read the same file, so a large one need not be read."""
    return stamp(file) if Path(file).stat().st_size > _LARGEST_INPUT_TO_READ else file_digest(Path(file))
