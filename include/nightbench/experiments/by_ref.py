"""Commands that repeat a comparison of two refs in any clone. Pins would name this machine's path of it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from nightbench.experiments.sides import repository_of
from nightbench.harness.commits import GitRequirement
from nightbench.harness.working_tree import WORKING_TREE
from nightbench.measuring.jobs import BuiltSubject
from nightbench.model.experiment import Case, Culprit, Experiment
from nightbench.model.reproduction import command_for
from nightbench.model.subject import split_pins


def with_commands_by_ref(
    experiment: Experiment, sides: Sequence[BuiltSubject], words: Sequence[str]
) -> Experiment | None:
    """`words` are the command's start. None for a snapshot, and for a remote repository, whose pins work anywhere."""
    mirror, _ = repository_of(sides[1].bench)
    old, new = (_pinned(side, mirror.address) for side in sides)
    if not (old and new and Path(mirror.address.removeprefix("file://")).is_absolute()):
        return None

    def command(base: str, head: str, cases: Iterable[Case]) -> str:
        base, head = (WORKING_TREE if mirror.is_uncommitted(each) else each for each in (base, head))
        return sides[1].bench.context.redact(command_for([*words, "--base-ref", base, "--head-ref", head], cases))

    def ends(culprit: Culprit) -> tuple[str, str]:
        if culprit.package not in (mirror.name, new[0]) or not (culprit.commits or culprit.edits):
            return old[1], new[1]
        first = culprit.commits[0].id if culprit.commits else new[1]
        return mirror.parent(first) or old[1], new[1] if culprit.edits else culprit.commits[-1].id

    cases = [each.case for each in experiment.worse or experiment.comparisons[:1]]
    return experiment.but(
        command=experiment.command and command(old[1], new[1], cases),
        culprits=tuple(each.but(command=command(*ends(each), each.cases)) for each in experiment.culprits),
    )


def _pinned(side: BuiltSubject, address: str) -> tuple[str, str] | None:
    """The package that comes from the repository, if any, and its commit. A snapshot has none."""
    packages, settings = split_pins(side.environment.subject.pins)
    if "ref" in settings:
        return "", settings["ref"]
    bench = side.bench
    for name, pin in packages.items():
        if (git := GitRequirement.parse(pin)) and git.mirror(bench.workspace, bench.deadline).address == address:
            return name, git.ref
    return None
