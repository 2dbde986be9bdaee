"""A graph's axis of releases and commits: one place for each subject, however many runs measured it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from nightbench.model.history import History, Origin
from nightbench.model.subject import short_hashes, version_changes


@dataclass(frozen=True)
class RevisionAxis:
    names: list[str]
    """In the order in which they were first measured."""
    places: list[int]
    """Each run's."""


def revision_axis(history: History, origins: Sequence[Origin]) -> RevisionAxis:
    """For the runs of one suite on one testbed. A night shares the place of the swept revision that it measured."""
    chains = [[each for each in origins if (each.trigger == "sweep") == is_swept] for is_swept in (True, False)]
    changed = {
        id(new): [each.package for each in version_changes(*(history.versions[each.versions] for each in (old, new)))]
        for chain in chains
        for old, new in pairwise(chain)
        if old.versions != new.versions
    }
    often = Counter(package for packages in changed.values() for package in packages)
    keys: dict[int, tuple[str, int]] = {}
    for chain in chains:
        seen, key = Counter[str](), ("", 0)
        for origin in chain:
            if origin is chain[0] or id(origin) in changed:
                versions = history.versions[origin.versions]
                packages = changed.get(id(origin)) or sorted(versions, key=lambda each: each != origin.suite)
                package = max(packages, key=often.__getitem__, default=None)
                name = f"{package} {short_hashes(versions.get(package, 'removed'))}" if package else "no version"
                seen[name] += 1
                key = name, seen[name]  # a subject that comes back has a new place
            keys[id(origin)] = key
    places = {key: place for place, key in enumerate(dict.fromkeys(keys[id(each)] for each in origins))}
    swept = {keys[id(each)]: each.revision for each in chains[0]}
    return RevisionAxis([swept.get(key) or key[0] for key in places], [places[keys[id(each)]] for each in origins])
