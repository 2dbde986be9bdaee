"""Crosses what changed between two subjects with where their profiles differ."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from nightbench.analysis.blame import MarkedProfile, blamed
from nightbench.experiments.diffs import short_diff
from nightbench.harness.commits import GitRequirement
from nightbench.harness.definitions import own_name
from nightbench.harness.repositories import Mirror
from nightbench.harness.sources import FunctionChange, SourceChanges, Sources
from nightbench.measuring.jobs import BuiltSubject
from nightbench.model.errors import NightbenchError
from nightbench.model.lines import ChangedLines
from nightbench.model.profile import Profile, grown_frames, split_frame
from nightbench.model.subject import split_pins

MOST_FUNCTIONS = 5


def changed_lines(sides: Sequence[BuiltSubject], base: Profile, head: Profile) -> tuple[ChangedLines, ...] | None:
    """The changed functions on the path of the slowdown. None if no frame has its source in the subject."""
    old, new = (Sources(bench.suite.contents(bench.job(environment))) for bench, environment in sides)
    if not (changes := SourceChanges(old, new, (base, head))).has_source:
        return None
    before, after = MarkedProfile(base, changes.of_base), MarkedProfile(head, changes.of_head)

    def described(change: FunctionChange, is_nearest: bool) -> ChangedLines:
        line, diff = short_diff(change, _grown_callees(change, before, after), sides[1].bench.context.redact)
        file, link = _in_its_repository(sides[1], change.head.file.name, line)
        return ChangedLines(
            file=sides[1].bench.context.redact(file),
            function=change.head.definition.name,
            line=line,
            diff=diff,
            link=link,
            base=before.within(change),
            head=after.within(change),
            unit=head.unit,
            is_nearest=is_nearest,
        )

    found = blamed(before, after, FunctionChange.was_added_by, most=MOST_FUNCTIONS)
    return tuple(map(described, found, found.values()))


def _grown_callees(
    change: FunctionChange, before: MarkedProfile[FunctionChange], after: MarkedProfile[FunctionChange]
) -> set[str]:
    """The names of the functions, and of their classes, that it calls and that take longer than they did."""

    def by_callee(side: MarkedProfile[FunctionChange]) -> Profile:
        stacks: dict[str, int] = {}
        for stack, samples in side.profile.stacks.items():
            frames = stack.split(";")
            own = [place for place, frame in enumerate(frames) if side.changes.get(frame) == change]
            callee = "".join(frames[own[-1] + 1 : own[-1] + 2]) if own else ""
            stacks[callee] = stacks.get(callee, 0) + samples
        return side.profile.but(stacks=stacks)

    grown = (split_frame(each.frame)[0] for each in grown_frames(by_callee(before), by_callee(after)))
    return {own_name(part) for each in grown for part in each.split(".")[-2:]}


def _in_its_repository(side: BuiltSubject, file: str, line: int) -> tuple[str, str | None]:
    """The file's path there, and the page of that line. A release has no commit, so it has no page."""
    for mirror, commit in _repositories(side):
        with suppress(NightbenchError):
            if path := mirror.path_of(commit, file):
                return path, mirror.page_of(commit, path, line)
    return file, None


def _repositories(side: BuiltSubject) -> Iterator[tuple[Mirror, str]]:
    bench, (packages, settings) = side.bench, split_pins(side.environment.subject.pins)
    if bench.mirror and "ref" in settings:
        yield bench.mirror, settings["ref"]
    for git in filter(None, map(GitRequirement.parse, packages.values())):
        yield git.mirror(bench.workspace, bench.deadline), git.ref
