"""The command that repeats a comparison."""

import re
from collections.abc import Iterable
from dataclasses import replace

from packaging.utils import canonicalize_name

from nightbench.experiments.symptoms import Pins
from nightbench.measuring.jobs import Bench
from nightbench.model.subject import Subject, split_pins


def compare_words(bench: Bench, subject: Subject, before: Pins, after: Pins) -> list[str]:
    """The command without its benchmarks. It pins what differs, what was asked for, and parts unlike today's."""
    (old, old_parts), (new, new_parts) = split_pins(before), split_pins(after)
    differing = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
    asked = set(requirement_names([*subject.requirements, *(bench.suite.installs() or ())]))
    if not subject.requirements and bench.suite.needs is None:
        asked = set(new)
    shared = sorted((asked | {name for name, pin in new.items() if " @ " in pin}) & new.keys() - differing)
    if not differing and not bench.subjects.configured:
        shared = []  # it is nightbench's own environment
    elif shared and not (differing & old.keys() and differing & new.keys()):
        differing.add(shared.pop(0))  # a side that names no package would get the suite's own subject

    every = replace(bench, suite=bench.context.settings.suite(bench.suite.name)).parts(), old_parts, new_parts
    keys = sorted({key for parts in every for key in parts if len({each.get(key) for each in every}) > 1})
    words = ["nightbench", "compare", bench.suite.name, "--preset", bench.preset]
    for side, packages, parts in (("base", old, old_parts), ("head", new, new_parts)):
        words += [word for name in sorted(differing) if name in packages for word in (f"--{side}", packages[name])]
        for key in keys:
            value = parts.get(key, "")
            words += [f"--{side}-ref", value] if key == "ref" else [f"--{side}-set", f"{key}={value}"]
    return words + [word for name in shared for word in ("--with", new[name])]


def requirement_names(requirements: Iterable[str]) -> Iterable[str]:
    return (canonicalize_name(match[0]) for line in requirements if (match := re.match(r"[A-Za-z0-9][\w.-]*", line)))
