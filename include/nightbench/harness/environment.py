"""A Python environment that is ready to be measured, with the record of what is in it."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from nightbench.harness import inventory
from nightbench.harness.builds import Build
from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import Command, Workspace
from nightbench.model.document import digest
from nightbench.model.redaction import without_login
from nightbench.model.subject import Package, Subject


@dataclass(frozen=True)
class Environment:
    python: Path
    subject: Subject
    checkout: Path | None = None
    """The built commit, for a subject with a repository."""
    builds: tuple[Build, ...] = field(default=(), compare=False)
    """The cached folders that it is made of. They are not dropped while this is in use."""
    build_failure: str | None = None
    """If set, this is empty, and stands for a subject that would not build."""

    @property
    def toolchain(self) -> dict[str, str]:
        return {name: version for each in self.builds for name, version in each.record.toolchain.items()}

    @property
    def site_packages(self) -> Path:
        """Of a virtual environment."""
        return next(self.python.parents[1].glob("lib/*/site-packages"))

    @property
    def variables(self) -> dict[str, str]:
        """The variables that activate the environment. PYTHONPATH is cleared, so that no other packages leak in."""
        return {"PATH": f"{self.python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}", "PYTHONPATH": ""}


def inspect(python: Path, workspace: Workspace, used: Iterable[str] | None = None) -> Environment:
    """Record every installed package. Those in `used`, and all that they require, are pinned; by default all are."""
    # Listing takes up to a second, so a workspace does it once for each time that the environment was made.
    made = [each.stat().st_mtime_ns for each in python.parent.parent.glob("pyvenv.cfg")]
    if not (listing := workspace.folder / f"packages-{digest(python, made)}.json").exists():
        command: Command = [python, "-I", inventory.__file__, listing.with_suffix(".new")]
        workspace.run(f"Listing the packages of {python}", command, Deadline(120), pass_env=())
        listing.with_suffix(".new").rename(listing)
    found = json.loads(listing.read_text())
    installed: dict[str, Any] = {canonicalize_name(each["name"]): each for each in reversed(found["packages"])}
    pinned = set(installed) if used is None else _closure(used, installed)
    packages = {name: _package(name, installed[name], name in pinned) for name in sorted(installed)}
    return Environment(python, Subject(python=found["python"], packages=packages))


def _closure(roots: Iterable[str], installed: dict[str, Any]) -> set[str]:
    reached: set[tuple[str, str]] = set()
    waiting = [(root, "") for root in roots]
    while waiting:
        line, asked_extra = waiting.pop()
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            continue
        name = canonicalize_name(requirement.name)
        if name not in installed or (requirement.marker and not requirement.marker.evaluate({"extra": asked_extra})):
            continue
        for extra in ("", *requirement.extras):
            if (name, extra) not in reached:
                reached.add((name, extra))
                waiting += [(needed, extra) for needed in installed[name]["requires"]]
    return {name for name, _ in reached}


def _package(name: str, facts: dict[str, Any], pinned: bool) -> Package:
    version, origin = facts["version"], facts["origin"]
    if not origin:
        return Package(version=version, pin=f"{name}=={version}" if pinned else None)
    address = without_login(origin["url"])
    if repository := origin.get("vcs_info"):
        version += f" ({repository['commit_id'][:10]})"
        address = f"{repository['vcs']}+{address}@{repository['commit_id']}"
    elif "/snapshots/" in address:
        version += f" (local {address.split('/')[-2][:10]})"
    if origin.get("subdirectory"):
        address += f"#subdirectory={quote(origin['subdirectory'])}"
    return Package(version=version, pin=f"{name} @ {address}" if pinned else None)
