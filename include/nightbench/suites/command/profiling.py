"""Profiles every Python process that a command starts: its time with py-spy, and its memory with memray."""

import json
import os
import re
import sys
import time
from pathlib import Path

from nightbench.harness import instruments
from nightbench.harness.instruments.sampler import by_lineage
from nightbench.harness.processes import Command, exit_error, printable
from nightbench.harness.profiling import SEES_NATIVE_FRAMES, allocations_profile, find_py_spy, fold, refusal_cause
from nightbench.model.profile import Profile, split_frame
from nightbench.model.result import Note
from nightbench.suites.command.profiled import ProfiledCommand

REPEATER = Path(__file__).with_name("repeater.py")
TRACKER = Path(__file__).with_name("tracker")

_RATE, _SECONDS = 200, 6
"""Samples a second, and how long the command is repeated for them."""
_PYTHON_CODE = re.compile(r"(\.py|>)\)")
_TOOLS = {"pytest", "_pytest", "pluggy", "pytest_benchmark", "pytest_codspeed", "asv", "asv_runner", "pyperf", "psutil"}
_TIMES_A_START = re.compile(r"hyperfine|import|timeraw|start.?up", re.IGNORECASE)


def profile_python(run: ProfiledCommand) -> Profile | Note | None:
    """None if the command runs no Python."""
    settings, job, start = run.settings, run.job, time.perf_counter()
    run.once("The command")
    undisturbed = time.perf_counter() - start
    raw, outcome = run.folder / "stacks", run.folder / "outcome.json"
    spy: Command = [find_py_spy(), "record", "--subprocesses", "--idle", "--rate", str(_RATE), "--output", raw]
    spy = [*spy, "--format", "raw", "--full-filenames", "--nolineno", *(["--native"] if SEES_NATIVE_FRAMES else [])]
    watched: Command = [*spy, "--", sys.executable, "-I", REPEATER, outcome, str(_SECONDS), *run.command]
    with job.workspace.start(watched, env=run.env, cwd=settings.cwd, pass_env=job.pass_env) as child:
        child.wait(job.deadline)
        said = printable(child.output(), settings.secrets())
    if not (raw.exists() and outcome.exists()):
        return Note(text=refusal_cause(said))
    done = json.loads(outcome.read_text())
    if done["code"]:
        raise exit_error("The profiled command", done["code"], said, secrets=settings.secrets())
    below = (stack for is_below, stack in by_lineage(raw.read_text(errors="replace")) if is_below)
    if not (stacks := fold(_in_no_checkout("\n".join(filter(_PYTHON_CODE.search, below)), run), only_workload=False)):
        return None
    sampled = Profile(benchmark=run.benchmark, process="command", rate=_RATE, calls=done["calls"], stacks=stacks)
    # Sampling slows a command, and misses the start of each process, so it gives only the shares of the time.
    found = sampled.with_total(undisturbed)
    return _without_the_tool(found, run) if settings.writes_results else found.but(covers=1)


def allocations_of_python(run: ProfiledCommand, memray: Path) -> Profile | Note:
    """Of the process with the highest peak."""
    request = {"memray": str(memray), "instrument": instruments.allocations.__file__, "folder": str(run.folder)}
    path = os.pathsep.join(filter(None, [str(TRACKER), run.env["PYTHONPATH"]]))
    said = run.once("The command under memray", (), {"PYTHONPATH": path, "MEMORY_PROFILE_REQUEST": json.dumps(request)})
    if failure := re.search(r"Error in sitecustomize.*\n(.*)", said):
        return Note(text=f"memray could not start: {failure[1]}")
    texts = (_in_no_checkout(each.read_text(errors="replace"), run) for each in run.folder.glob("*.stacks"))
    profiles = (allocations_profile(run.benchmark, text) for text in texts)
    none = Note(text="no Python process of the command loaded memray, which `python -I` and `-E` keep out")
    return max((each for each in profiles if isinstance(each, Profile)), key=lambda each: each.samples, default=none)


def _without_the_tool(profile: Profile, run: ProfiledCommand) -> Profile:
    """A tool that measures for itself does not time its own work, nor imports, unless those are the benchmark."""
    if _TIMES_A_START.search(run.benchmark) or "hyperfine" in " ".join(run.command):
        return profile

    def is_timed(stack: str) -> bool:
        files = [split_frame(frame)[1] for frame in stack.split(";")]
        packages = {each.partition("/")[0].removesuffix(".py") for each in files if each.endswith(".py")}
        is_an_import = any(each.startswith("<frozen importlib") for each in files)
        return not is_an_import and bool(packages - _TOOLS - sys.stdlib_module_names)

    return profile.but(stacks={k: n for k, n in profile.stacks.items() if is_timed(k)} or profile.stacks)


def _in_no_checkout(stacks: str, run: ProfiledCommand) -> str:
    return stacks.replace(f"({run.job.environment.checkout}/", "(")
