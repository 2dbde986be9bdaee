"""A command that measures for itself, and writes a result file."""

import glob
import hashlib
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from nightbench.harness.locks import remove_folder
from nightbench.harness.processes import exit_error
from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.result import Note
from nightbench.readers.detection import read_file
from nightbench.readers.files import LARGEST_FILE, files_in
from nightbench.readers.reading import Hints, NoKnownFormat, ParsedRun
from nightbench.suites.command.identity import with_real_paths, without_made_up_paths
from nightbench.suites.command.settings import (
    BENCHMARKS,
    RESULT,
    Command,
    CommandSettings,
    arguments,
    mentions,
)
from nightbench.suites.command.tonight import appended, newest
from nightbench.suites.contract import Components, Event, Job


def read_command(settings: CommandSettings, job: Job, env: Mapping[str, str]) -> Iterator[Event]:
    """Run the command and yield its results. If it fails, what it wrote is yielded before the error is raised."""
    folder = job.workspace.subfolder("result")
    target = folder / "result.json"  # pyperf goes by the ending; we go by the content
    wanted = sorted({with_real_paths(benchmark, job) for benchmark, _ in job.selection.exactly or ()})
    command = arguments(choose_command(settings, job.brief, bool(wanted)), target, wanted)
    try:
        before, start = _stamps(settings, target), time.monotonic()
        old = _contents(before)
        with job.workspace.start(command, env=env, cwd=settings.cwd, pass_env=job.pass_env) as child:
            code = child.wait(job.deadline)
            failure = exit_error("The command", code, child.output(), secrets=settings.secrets()) if code else None
        written = [path for path, stamp in _stamps(settings, target).items() if before.get(path) != stamp]
        if not written:
            raise failure or NightbenchError(f"The command ran, but wrote nothing to {settings.result or RESULT}")
        hints, side_files = Hints(higher=settings.higher, lower=settings.lower, timed=False, is_fresh=True), []
        for path in written:
            try:
                readings = read_file(path, hints, f"The command's {'result' if path == target else path}")
            except InputError as unreadable:
                side_files += [path] if isinstance(unreadable, NoKnownFormat) else []
                if path in side_files and len(side_files) < len(written):
                    continue
                raise failure or NightbenchError(str(unreadable)) from None
            if readings and path in old:
                readings = appended(_earlier_runs(path, old[path], hints, folder), readings)
            for reading in newest(readings, time.monotonic() - start):
                yield from _events(reading, settings, job)
        if names := ", ".join(each.name for each in side_files[:5]):
            yield Note(text=f"These files are in no known format, and were left out: {names}.")
        if failure:
            raise failure
    finally:
        remove_folder(folder)


def choose_command(settings: CommandSettings, brief: bool, named: bool) -> Command:
    quick = settings.brief_command
    return quick if brief and quick and (named or not mentions(quick, BENCHMARKS)) else settings.command


def _stamps(settings: CommandSettings, target: Path) -> dict[Path, tuple[int, int, int]]:
    """The time, size and inode of each result file, to tell the files that this run wrote from older ones."""
    places = [target]
    if settings.result:
        names = glob.glob(settings.result, root_dir=settings.cwd, recursive=True, include_hidden=True)  # noqa: PTH207
        places = [settings.cwd / name for name in names or [settings.result]]
    facts = {path: path.stat() for place in sorted(places) for path in files_in(place) if path.is_file()}
    return {path: (each.st_mtime_ns, each.st_size, each.st_ino) for path, each in facts.items()}


def _contents(files: Collection[Path]) -> dict[Path, tuple[int, bytes]]:
    """The size and digest of each file that a command could append to. JSON documents are written whole."""
    contents = (
        (path, path.read_bytes()) for path in files if path.suffix != ".json" and path.stat().st_size <= LARGEST_FILE
    )
    return {path: (len(content), hashlib.sha256(content).digest()) for path, content in contents}


def _earlier_runs(path: Path, old: tuple[int, bytes], hints: Hints, scratch: Path) -> list[ParsedRun]:
    """The runs that the file held before, if the command appended to it."""
    content, (size, digest) = path.read_bytes(), old
    if len(content) <= size or hashlib.sha256(content[:size]).digest() != digest:
        return []
    (copy := scratch / "before" / path.name).parent.mkdir(exist_ok=True)
    copy.write_bytes(content[:size])
    try:
        return read_file(copy, hints)
    except InputError:  # such as a header alone
        return []


def _events(reading: ParsedRun, settings: CommandSettings, job: Job) -> Iterator[Event]:
    # A subject's own versions say what was measured; the file knows only the folder that the command ran in.
    if not settings.has_subject and not job.brief and (commit := reading.versions.get("commit")):
        yield Components({"commit": commit})
    for each in map(without_made_up_paths(job), reading.measurements):
        if job.selection.wants(each.benchmark, each.metric.name):
            yield each.but(version=each.version + settings.version - 1)
    yield from (each for each in reading.omissions if job.selection.wants(each.benchmark))
    yield from (Note(text=text) for text in reading.notes)
