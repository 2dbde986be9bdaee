"""Which series are one benchmark at several values of its parameters."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from nightbench.model.series import Series

Arguments = dict[str, str]
"""By parameter. One that has no name is called after its place."""

_NOT_THE_BENCHMARK_S = ("preset", "environment", "code")
_IN_BRACKETS = re.compile(r"(?P<stem>[^(\[]+)[(\[](?P<inside>.+)[)\]]", re.DOTALL)
_BETWEEN_ARGUMENTS = re.compile(r", (?![^()\[\]]*[)\]])")
_NAMED = re.compile(r"(?P<name>[A-Za-z_]\w*)(?:=|: ?)(?P<value>.+)")


def families(every: Iterable[Series]) -> Iterator[dict[str, Arguments]]:
    """Each family's series by id, with the arguments that differ among them."""
    found: dict[Hashable, dict[str, Arguments]] = defaultdict(dict)
    for series in every:
        stem, arguments = _split(series)
        rest = [series.parameters.get(each) for each in _NOT_THE_BENCHMARK_S[:2]]
        place = series.suite, series.testbed, series.target.name, series.metric.name, series.metric.unit
        found[*place, *rest, stem, tuple(arguments)][series.id] = arguments
    for members in found.values():
        first = next(iter(members.values()))
        if differing := [name for name in first if any(each[name] != first[name] for each in members.values())]:
            yield {key: {name: each[name] for name in differing} for key, each in members.items()}


def _split(series: Series) -> tuple[str, Arguments]:
    """As in asv's `load(10, 'json')`, pytest's `load[10-json]`, Go's `Load/size=10`, or a command with its values."""
    name = series.benchmark
    given = {key: str(value) for key, value in sorted(series.parameters.items()) if key not in _NOT_THE_BENCHMARK_S}
    if match := _IN_BRACKETS.fullmatch(name):
        is_pytest_s = name.endswith("]") and given
        return match["stem"], given if is_pytest_s else _listed(_BETWEEN_ARGUMENTS.split(match["inside"]))
    if "/" in name and " " not in name and "::" not in name:
        stem, *parts = name.split("/")
        return stem, _listed(parts)
    for value in given.values():
        name = re.sub(rf"(?<![\w.]){re.escape(value)}(?![\w.])", "{}", name)
    return name, given


def _listed(parts: list[str]) -> Arguments:
    arguments = {}
    for place, part in enumerate(parts, 1):
        named = _NAMED.fullmatch(part)
        name, value = named.groups() if named else (f"parameter {place}", part)
        arguments[name] = value.strip("'\"")
    return arguments
