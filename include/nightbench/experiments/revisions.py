"""The commits or releases that lie between two pins of one package or repository."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from nightbench.harness.commits import GitRequirement
from nightbench.harness.releases import RELEASE_PIN, releases_between
from nightbench.harness.working_tree import WORKING_TREE
from nightbench.measuring.jobs import Bench
from nightbench.model.errors import NightbenchError
from nightbench.model.experiment import Commit
from nightbench.model.redaction import without_login
from nightbench.model.subject import Snapshot, setting_pin, split_pins


@dataclass(frozen=True)
class Revision:
    pin: str
    commit: Commit | None = None
    release: str = ""
    yanked: bool = False
    edits: str = ""
    """In words, for a step between uncommitted changes and the commit below them."""
    follows: str | None = None
    """The pin of its parent, if that is not the step before it: the base may lie in a branch that was merged later."""

    def __str__(self) -> str:
        return f"commit {self.commit}" if self.commit else self.edits or f"release {self.release}"


def revisions_between(
    bench: Bench, base_pin: str, head_pin: str, snapshots: Mapping[str, Snapshot] | None = None
) -> list[Revision]:
    """Those after the base, up to the head. Empty if the two are not of a kind that has any. `snapshots` is by pin."""
    old, new = (RELEASE_PIN.fullmatch(pin) for pin in (base_pin, head_pin))
    if old and new:
        found = releases_between(bench.subjects, new["name"], old["version"], new["version"])
        return [Revision(f"{new['name']}=={each.version}", release=each.version, yanked=each.yanked) for each in found]
    base, head = ((snapshots or {}).get(pin, Snapshot()) for pin in (base_pin, head_pin))
    name = head_pin.partition(" @ ")[0]
    first, last = (
        f"{name} @ {each.below}" if each.below else pin for each, pin in ((base, base_pin), (head, head_pin))
    )
    commits = _commits_between(bench, first, last)
    if commits is None:
        return []
    dropped = [Revision(first, edits=f"dropping the base's {base.edits}")] if base.below else []
    added = [Revision(head_pin, edits=head.edits)] if head.below else []
    return [*dropped, *commits, *added] if commits else added or dropped


def _commits_between(bench: Bench, base_pin: str, head_pin: str) -> list[Revision] | None:
    """None unless both pins are of commits."""
    base, head = GitRequirement.parse(base_pin), GitRequirement.parse(bench.subjects.reachable(head_pin))
    old, new = (split_pins({"": pin})[1].get("ref") for pin in (base_pin, head_pin))
    if base and head:
        mirror, old, new = head.mirror(bench.workspace, bench.deadline), base.ref, head.ref
    elif bench.mirror and old and new:
        mirror = bench.mirror
    else:
        return None

    def pin(commit: str) -> str:
        return without_login(str(head.at(commit))) if head else setting_pin("ref", commit)

    commits = [each for each, _ in mirror.commits(old, new)]
    if not commits:
        if old == new:
            return []
        raise NightbenchError(f"the base's commit is no ancestor of the head's{mirror.caveat}")
    parent = mirror.parent(commits[0].id)
    first, *rest = (
        Revision(pin(each.id), edits=each.title) if each.author == WORKING_TREE else Revision(pin(each.id), each)
        for each in commits
    )
    return [replace(first, follows=pin(parent) if parent not in (old, "") else None), *rest]
