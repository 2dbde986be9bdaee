"""Turns a request into the revisions of a sweep."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from nightbench.experiments.sides import repository_of
from nightbench.experiments.sweep.subjects import package_of, requirements_of
from nightbench.harness.releases import releases
from nightbench.harness.repositories import UnknownRef
from nightbench.measuring.jobs import Bench
from nightbench.model.errors import InputError
from nightbench.model.sweep import DatedRevision, Sweep, SweepRequest
from nightbench.settings import Settings
from nightbench.suites.contract import SubjectSettings
from nightbench.suites.registry import FaultySettings

LONGEST_RANGE = 50_000
MOST_MEASURED = 2_000


def check_request(settings: Settings, request: SweepRequest) -> None:
    """Refuse what is wrong on its face, before anything is fetched."""
    section = settings.suite(request.suite).settings
    if isinstance(section, FaultySettings):
        raise InputError(section.fault)
    if not isinstance(section, SubjectSettings):
        raise InputError(f"The {request.suite} suite builds nothing, so it has no past to sweep")
    if bool(request.releases) == bool(request.commits):
        raise InputError("Give either releases, such as '>=1.3', or commits, such as v1.0..main")
    if request.steps is not None and not 2 <= request.steps <= MOST_MEASURED:
        raise InputError(f"The number of steps must be between 2 and {MOST_MEASURED:,}")
    if request.commits and ("..." in request.commits or request.commits.count("..") > 1):
        raise InputError(f"{request.commits!r} is no range of commits: write it as A..B")
    if request.releases:
        _requirement(request.releases, "any")


def plan_sweep(bench: Bench, request: SweepRequest, is_measured: Callable[[DatedRevision], bool]) -> Sweep:
    found = list(_commits(bench, request.commits) if request.commits else _releases(bench, request.releases or ""))
    if len(found) > LONGEST_RANGE:
        raise InputError(f"The range has {len(found):,} revisions, and the limit is {LONGEST_RANGE:,}: split it")
    if not request.steps and len(found) > MOST_MEASURED:
        raise InputError(
            f"The range has {len(found):,} revisions, and at most {MOST_MEASURED:,} are measured: set steps"
        )
    places = spread(len(found), request.steps or len(found), lambda place: is_measured(found[place]))
    return Sweep(request=request, started=datetime.now(UTC), revisions=tuple(found), spread=tuple(places))


def spread(size: int, wanted: int, is_measured: Callable[[int], bool]) -> Sequence[int]:
    """Evenly spaced places, with both ends. One that was measured before stands in for a place near it."""
    if wanted >= size:
        return range(size)
    stride = (size - 1) / (wanted - 1)
    reach = int((stride - 1) / 2)

    def near(place: int) -> int:
        others = sorted(range(place - reach, place + reach + 1), key=lambda other: abs(other - place))
        return next(filter(is_measured, others), place)

    return sorted({0, size - 1, *(near(round(number * stride)) for number in range(1, wanted - 1))})


def _requirement(spec: str, package: str) -> Requirement:
    text = spec.strip()
    text = f"=={text}" if re.match(r"\d+(\.[\d*]|$)", text) else text
    try:
        found = Requirement(text if text[:1].isalnum() else package + text)
    except InvalidRequirement:
        found = None
    if not found or found.url or found.marker:
        raise InputError(f"{spec!r} is no range of releases: write it as '>=1.3', or 'joblib>=1.3,<2'")
    return found


def _releases(bench: Bench, spec: str) -> Iterator[DatedRevision]:
    if not (lines := requirements_of(bench)):
        raise InputError(f"The {bench.suite.name} suite has no packages, so it has no releases: set its `subject`")
    wanted = _requirement(spec, package_of(bench, lines[0]))
    package = canonicalize_name(wanted.name)
    # Installing a package that the suite does not use would run a stranger's code for a typing mistake.
    if package not in {package_of(bench, line) for line in lines} and package not in _dependencies(bench, lines):
        known = ", ".join(dict.fromkeys(package_of(bench, line) for line in lines))
        raise InputError(f"{package} is not in the subject of {bench.suite.name}, which has {known}")
    found = list(islice(releases(bench.subjects, package, str(wanted.specifier)), MOST_MEASURED))
    if not found:
        raise InputError(
            f"The index has no release of {package}{wanted.specifier} for the subject's Python. "
            "A pre-release counts only if the range names one"
        )
    for each in reversed(found):
        if not each.time:
            raise InputError(
                f"The index does not say when {package} {each.version} was released, so it has no place on a graph: "
                "sweep the commits instead"
            )
        yield DatedRevision(time=each.time, package=package, version=each.version, yanked=each.yanked)


def _dependencies(bench: Bench, lines: Sequence[str]) -> set[str]:
    return {package_of(bench, pin) for pin in bench.subjects.resolve(lines)}


def _commits(bench: Bench, span: str) -> Iterator[DatedRevision]:
    """Each is dated after its parent, whatever its own clock said, so that the points stand in the commits' order."""
    base, _, head = (each.strip() for each in span.rpartition(".."))
    mirror, followed = repository_of(bench)
    try:
        head = mirror.resolve(head or followed)
        inside = {commit.id for commit, _ in mirror.commits(base, head)} if base else None
    except UnknownRef as error:
        raise InputError(str(error)) from None
    if inside == set():
        raise InputError(f"There are no commits in {span}: the first must be an ancestor of the second{mirror.caveat}")
    last, now = datetime.fromtimestamp(0, UTC), datetime.now(UTC)
    for commit, time in mirror.ancestry(head):
        last = time.astimezone(UTC) if last < time <= now else last + timedelta(milliseconds=1)
        if inside is None or commit.id in inside:
            yield DatedRevision(time=last, commit=commit)
