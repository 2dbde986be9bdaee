"""Profiles compiled code: a timed command with callgrind, and Go's benchmarks with Go's own profiler."""

import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from nightbench.harness import callgrind
from nightbench.harness.counting import INSTALL_VALGRIND, valgrind_options
from nightbench.harness.profiling import Frames, named_stacks
from nightbench.model.profile import Profile
from nightbench.model.result import Note
from nightbench.suites.command.profiled import ProfiledCommand

GO_WRAPPER = Path(__file__).with_name("go_wrapper.py")

_GO_SECONDS, _GO_RATE = 3, 100
"""How long the one benchmark runs under Go's profiler, and its samples a second."""
_GO_SAMPLE = re.compile(r"^ *(?P<values>\d[\d ]*): (?P<places>[\d ]+)$", re.MULTILINE)
_GO_PLACE = re.compile(
    r" *(?:(?P<id>\d+): 0x\w+ (?:M=\d+ )?)?(?P<function>\S.*?) (?P<file>\S*/.*?):\d+(?::\d+)? s=\d+.*"
)
_GO_HARNESS = ("testing.", "runtime.goexit", "runtime.main", "main.main")
_RUST_LIBRARY = re.compile(r"^/rustc/\w+/|^/usr/src/rustc-[^/]+/")


def profile_with_callgrind(run: ProfiledCommand) -> Profile | Note:
    if not (valgrind := shutil.which("valgrind")):
        return Note(text=f"the command runs no Python, and compiled code is profiled by callgrind: {INSTALL_VALGRIND}")
    options = [*valgrind_options(run.folder, "callgrind"), *callgrind.OPTIONS, "--trace-children=yes"]
    run.once("The command under callgrind", prefix=[valgrind, *options])
    found = callgrind.read_call_graph(run.folder.glob("*.out")).stacks(run.job.workspace, run.job.deadline)
    stacks = named_stacks((_from_main(frames, run), count) for frames, count in found)
    if not stacks:
        return Note(text="callgrind counted nothing in the command")
    return Profile(benchmark=run.benchmark, process="command", rate=1, calls=1, unit="instructions", stacks=stacks)


def _from_main(frames: Frames, run: ProfiledCommand) -> Frames:
    """Without the frames that a language's runtime has above it."""
    mains = (place for place, (name, _) in enumerate(frames) if name.rpartition("::")[2] == "main")
    return [(name, _RUST_LIBRARY.sub("", run.relative(file))) for name, file in frames[max(mains, default=0) :]]


def is_of_go(run: ProfiledCommand) -> bool:
    is_named_so = run.settings.writes_results and run.benchmark.startswith("Benchmark")
    return is_named_so and bool(shutil.which("go", path=run.env["PATH"]))


def profile_of_go(run: ProfiledCommand, *, memory: bool) -> Profile | None:
    """None if the command ran no such benchmark of Go's. It runs as it is, and Go hands each test program to us."""
    name = re.fullmatch(r"(.*?)(-\d+)?", run.benchmark, re.DOTALL)
    assert name
    parts = [re.escape(each) for each in name[1].split("/")]
    only = "/".join(f"^{each}$" for each in [*parts[:-1], parts[-1] + (f"({name[2]})?" if name[2] else "")])
    options = ["-test.run=^$", f"-test.bench={only}", f"-test.benchtime={_GO_SECONDS}s", "-test.count=1"]
    options += ["-test.memprofilerate=4096", "-test.memprofile="] if memory else ["-test.cpuprofile="]
    (run.folder / "options").write_text("\n".join(options))
    own = _go(run, "env", "GOFLAGS").strip()
    wrapper = " ".join(f'"{each}"' for each in (sys.executable, "-I", GO_WRAPPER, run.folder))
    run.once("The profiled command", variables={"GOFLAGS": f"{own} '-exec={wrapper}'".strip()})

    function, profiles = name[1].partition("/")[0], []
    for file in run.folder.glob("*.pprof"):
        _go(run, "tool", "pprof", "-raw", f"-output={file}.txt", str(file))
        samples = list(_go_samples(Path(f"{file}.txt").read_text(errors="replace"), run, memory))
        # One that only waits is in no sample, but it has taken its time.
        seconds = float(file.with_suffix(".seconds").read_text())
        if samples and (
            seconds >= _GO_SECONDS or any(f".{function}" in each for frames, _ in samples for each, _ in frames)
        ):
            found = Profile(benchmark=run.benchmark, process="go test", rate=1, calls=1, stacks=named_stacks(samples))
            on_a_core = found.samples / _GO_RATE / seconds
            profiles.append(found.but(unit="B", covers=1) if memory else found.but(rate=_GO_RATE, covers=on_a_core))
    return max(profiles, key=lambda each: each.samples, default=None)


def _go(run: ProfiledCommand, *arguments: str) -> str:
    job = run.job
    return job.workspace.run(
        f"`go {arguments[0]}`",
        ["go", *arguments],
        job.deadline,
        env=run.env,
        cwd=run.settings.cwd,
        pass_env=job.pass_env,
    )


def _go_samples(raw: str, run: ProfiledCommand, memory: bool) -> Iterator[tuple[Frames, int]]:
    """From `pprof -raw`, whose columns start with the samples, or with the objects and the bytes allocated."""
    samples, _, listing = raw.partition("\nLocations\n")
    places: dict[str, Frames] = {}
    current: Frames = []
    for found in filter(None, map(_GO_PLACE.fullmatch, listing.partition("\nMappings")[0].splitlines())):
        current = places.setdefault(found["id"], []) if found["id"] else current
        current.append((re.sub(r"^[^\[(]*/", "", found["function"]), run.relative(found["file"])))
    for found in _GO_SAMPLE.finditer(samples):
        frames = [each for place in found["places"].split() for each in places.get(place, ())][::-1]
        is_the_profilers = any(name.startswith("pprof.") for name, _ in frames)
        own = [each for each in frames if not each[0].startswith(_GO_HARNESS)]
        if own and not is_the_profilers and (amount := int(found["values"].split()[memory])):
            yield own, amount
