"""The suite's subject at a past revision."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from nightbench.experiments.sides import NamedSide
from nightbench.harness.subjects import is_path
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.model.sweep import DatedRevision


def requirements_of(bench: Bench) -> Sequence[str]:
    """What a night installs. For a ready-made interpreter, that is the packages in it that the suite uses."""
    subject, needs = bench.subjects.configured, bench.suite.installs() or ()
    if subject is None:
        return needs
    if isinstance(subject, Path):
        return needs or list(bench.subjects.prepare(subject, None).subject.pins.values())
    return list(dict.fromkeys([*subject, *needs]))


def package_of(bench: Bench, line: str) -> str:
    """Only the resolver knows the name of a path or an address."""
    is_nameless = is_path(line) or "://" in line.partition("@")[0]
    named = bench.subjects.resolve([line], "--no-deps", preferred=())[0] if is_nameless else line
    return canonicalize_name(Requirement(named).name)


def of_its_day(bench: Bench, revision: DatedRevision) -> Bench:
    """A day's grace, since a release's files and its companions are uploaded one after another."""
    return replace(bench, as_of=revision.time + timedelta(days=1))


def built_at(bench: Bench, revision: DatedRevision) -> BuiltSubject:
    if revision.commit:
        side = NamedSide("head", ref=revision.commit.id)
    else:
        lines = requirements_of(bench)
        own = [line for line in lines if package_of(bench, line) == revision.package]
        extras = next((found[0] for line in own if (found := re.search(r"\[[\w,. -]+\]", line))), "")
        pin = f"{revision.package}{extras}=={revision.version}"
        side = NamedSide("head", [pin, *(line for line in lines if line not in own)])
    bench = side.applied(bench)
    return BuiltSubject(bench, bench.configured_subject())
