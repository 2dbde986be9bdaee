"""Takes the profiles of one benchmark under one subject."""

from functools import partial
from pathlib import Path

from nightbench.harness.caches import WillNotBuild
from nightbench.measuring.jobs import BuiltSubject
from nightbench.model.errors import NightbenchError
from nightbench.model.experiment import Case
from nightbench.model.profile import Profile
from nightbench.model.result import Note
from nightbench.suites.contract import Selection


def take_profiles(side: BuiltSubject, case: Case, unit: str, brief: bool = False) -> dict[str, Profile]:
    """By process, in time or, for the unit "B", in memory. If there is none, it raises the reason."""
    bench, is_of_memory = side.bench, unit == "B"
    bench.deadline.check()
    job = bench.job(side.environment, selection=Selection.of([case]), brief=brief)
    events = list(bench.suite.allocations(job, partial(_memray, side)) if is_of_memory else bench.suite.profile(job))
    if found := {e.process: e for e in events if isinstance(e, Profile) and (e.unit == "B") == is_of_memory}:
        return found
    unable = f"this suite takes no profiles of {'memory' if is_of_memory else 'time'}"
    raise NightbenchError(next((each.text for each in events if isinstance(each, Note)), unable))


def _memray(side: BuiltSubject) -> Path:
    try:
        return side.bench.tools(side.environment, ["memray"]).site_packages
    except WillNotBuild as error:
        raise NightbenchError(f"memray could not be installed. {error}") from None
