"""The history that github-action-benchmark keeps, as data.js or as plain JSON."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, StrictStr

from nightbench.model.measurement import TIME
from nightbench.readers.dates import moment
from nightbench.readers.documents import Number, Shape, parse_json
from nightbench.readers.go_test import add_figures
from nightbench.readers.google_benchmark import GoogleEntry, add_entries
from nightbench.readers.reading import Hints, ParsedRun, known
from nightbench.readers.units import unit_of

SCRIPT = re.compile(r"\s*window\.BENCHMARK_DATA\s*=")

_BIGGER_IS_BETTER = ("customBiggerIsBetter", "benchmarkjs", "pytest")
_GO_NAME = re.compile(r"(?P<name>\S+)(?: \((?P<package>\S+)\))?(?: - \S+)?")
_JMH_NAME = re.compile(r'(?P<name>\S+) \( (?P<parameters>\{".*\}) \)')


class ActionCase(Shape):
    name: str
    value: Number | Annotated[StrictStr, AfterValidator(float)] | None = None
    unit: str = ""
    extra: object = None

    @property
    def first_unit(self) -> str:
        """The action writes Go's first figure with all the others packed in after a tab."""
        return self.unit.partition("\t")[0]


class ActionCommit(Shape):
    id: str | None = None


class ActionEntry(Shape):
    commit: ActionCommit
    date: Number
    tool: str = ""
    benches: list[ActionCase]


class ActionFile(Shape):
    entries: dict[str, list[ActionEntry]]


def recognises(document: dict[str, Any]) -> bool:
    return "entries" in document


def read(document: dict[str, Any], hints: Hints) -> list[ParsedRun]:
    groups = ActionFile.model_validate(document).entries
    readings = []
    first_units: dict[tuple[str, str], str] = {}
    for group, entries in groups.items():
        for entry in entries:
            readings.append(reading := _reading(group, entry, hints))
            for case in entry.benches:
                # The action plots the bare numbers, so a wrong unit goes unnoticed there and is a jump here.
                if (first := first_units.setdefault((group, case.name), case.first_unit)) != case.first_unit:
                    reading.note(
                        f"In {group}, a unit changes from {first!r} to {case.first_unit!r}. Each is taken as stated."
                    )
    return readings


def _reading(group: str, entry: ActionEntry, hints: Hints) -> ParsedRun:
    reading = ParsedRun(group, moment(entry.date, hints), versions=known(commit=entry.commit.id))
    as_its_tool = _AS_ITS_TOOL.get(entry.tool)
    for case in as_its_tool(reading, entry.benches) if as_its_tool else entry.benches:
        if case.value is None:
            reading.omit(case.name, "it has no value", failed=True)
            continue
        unit = unit_of(case.first_unit)
        # The action has one direction for each tool, though JMH and Go report both times and rates.
        higher = entry.tool in _BIGGER_IS_BETTER or (unit.is_rate and entry.tool != "customSmallerIsBetter")
        reading.add(case.name, unit.metric("higher" if higher else "lower"), [unit.convert(float(case.value))])
    return reading


def _pytest(reading: ParsedRun, cases: Iterable[ActionCase]) -> Iterable[ActionCase]:
    """The action keeps one over the mean."""
    for case in cases:
        if case.value and case.unit == "iter/sec":
            reading.add(case.name, TIME, [1 / float(case.value)])
        else:
            yield case


def _go(reading: ParsedRun, cases: Iterable[ActionCase]) -> Iterable[ActionCase]:
    """Each line of `-count` is there with its figures packed together and, in later releases, one by one again."""
    packed: dict[tuple[str, str], dict[str, list[float]]] = {}
    single: dict[tuple[str, str], dict[str, list[float]]] = {}
    for case in cases:
        if case.value is None or not (parts := _GO_NAME.fullmatch(case.name)):
            yield case
            continue
        cores = re.search(r"^(\d+) procs$", str(case.extra), re.MULTILINE)
        key = parts["name"] + (f"-{cores[1]}" if cores else ""), parts["package"] or ""
        others = re.findall(r"\s([-+]?\d+\.?\d*(?:e[-+]?\d+)?) (\S+)", case.unit)
        figures = (packed if others else single).setdefault(key, {})
        for value, unit in [(case.value, "".join(case.unit.split()[:1])), *others]:
            figures.setdefault(unit, []).append(float(value))
    for (name, package), figures in (packed | single).items():
        add_figures(reading, name, package, packed.get((name, package), {}) | figures, {})


def _google(reading: ParsedRun, cases: Iterable[ActionCase]) -> Iterable[ActionCase]:
    entries = []
    for case in cases:
        unit = case.unit.removesuffix("/iter")
        if case.name.endswith(("_BigO", "_RMS")):
            continue
        if case.value is None or unit not in ("ns", "us", "ms", "s"):
            yield case
        else:
            entries.append(GoogleEntry.model_validate({"name": case.name, "real_time": case.value, "time_unit": unit}))
    add_entries(reading, entries)


def _jmh(reading: ParsedRun, cases: Iterable[ActionCase]) -> Iterable[ActionCase]:
    """The action puts the parameters into the name."""
    for case in cases:
        if case.value is None or not (parts := _JMH_NAME.fullmatch(case.name)):
            yield case
            continue
        unit, parameters = unit_of(case.unit), parse_json(parts["parameters"])
        as_text = {key: str(value) for key, value in parameters.items()}
        reading.add(parts["name"], unit.metric(), [unit.convert(float(case.value))], {**as_text})


_AS_ITS_TOOL: dict[str, Callable[[ParsedRun, Iterable[ActionCase]], Iterable[ActionCase]]] = {
    "pytest": _pytest,
    "go": _go,
    "googlecpp": _google,
    "jmh": _jmh,
}
"""Each adds cases as its tool's own output gives them, so that a night continues them, and yields the rest."""
