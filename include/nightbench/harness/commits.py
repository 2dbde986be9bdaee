"""Requirements that name a git repository, and the commits between two of them."""

import re
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import parse_qs, quote, unquote

from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import Workspace
from nightbench.harness.repositories import Mirror
from nightbench.model.experiment import Commit
from nightbench.model.redaction import without_login

GIT_PIN = re.compile(r"(?P<before>.* @ git\+(?P<repository>.+)@)(?P<commit>[0-9a-f]{40,64})(?P<after>(#.*)?)")
_GIT = re.compile(
    r"\s*(?:(?P<name>[^@:]+?)\s*@\s*)?git\+(?P<address>\w+://[^/]*/[^@#\s]*)(?:@(?P<ref>[^#\s]*))?"
    r"(?:#(?P<fragment>\S*))?(?P<marker>\s+;.*)?\s*"
)


@dataclass(frozen=True)
class GitRequirement:
    name: str
    """With its extras; "" if it gives none."""
    address: str
    ref: str
    subdirectory: str = ""
    marker: str = ""

    @classmethod
    def parse(cls, line: str) -> Self | None:
        if not (found := _GIT.fullmatch(line)):
            return None
        subdirectory = parse_qs((found["fragment"] or "").replace("+", "%2B")).get("subdirectory", [""])[0]
        ref = unquote(found["ref"] or "HEAD")
        return cls(found["name"] or "", found["address"], ref, subdirectory.strip("/"), found["marker"] or "")

    def at(self, ref: str) -> Self:
        return replace(self, ref=ref)

    def mirror(self, workspace: Workspace, deadline: Deadline) -> Mirror:
        return Mirror(unquote(self.address) if self.address.startswith("file:") else self.address, workspace, deadline)

    def with_source(self, source: str) -> str:
        """The same requirement, met from another address."""
        return f"{f'{self.name} @ ' if self.name else ''}{source}{self.marker}"

    def __str__(self) -> str:
        inside = f"#subdirectory={quote(self.subdirectory)}" if self.subdirectory else ""
        return self.with_source(f"git+{self.address}@{self.ref}{inside}")


@dataclass(frozen=True)
class Step:
    commit: Commit
    pin: str


def commits_between(base_pin: str, head_pin: str, workspace: Workspace, deadline: Deadline) -> list[Step] | None:
    """The first-parent commits after base, up to head. None unless both are git pins; empty if base is no ancestor."""
    base, head = GitRequirement.parse(base_pin), GitRequirement.parse(head_pin)
    if not base or not head:
        return None
    commits = head.mirror(workspace, deadline).commits(base.ref, head.ref)
    return [Step(commit, without_login(str(head.at(commit.id)))) for commit, _ in commits]
