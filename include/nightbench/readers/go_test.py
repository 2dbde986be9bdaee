"""What `go test -bench` prints, as text or with `-json`. Only the JSON states a time."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from nightbench.model.measurement import TIME, Direction, Metric
from nightbench.readers.dates import moment
from nightbench.readers.documents import Shape, json_lines
from nightbench.readers.files import lines_of
from nightbench.readers.reading import Hints, ParsedRun, Unreadable, known, machine
from nightbench.readers.units import ALLOCATED, unit_of

_NAME = re.compile(r"Benchmark(?![a-z])\S{0,2000}+")
_STARTED = re.compile(rf"({_NAME.pattern})(?: *\t|  +(?=\d|$)| (?=\d+ +\S+ \S+/op\b))")
"""Go pads the name and ends it with a tab, which a log may turn into spaces. A benchmark's own prints do neither."""
_FIGURES = re.compile(r"\d((?:\s++[-+]?(?:\d[\d.]*+(?:e[-+]?\d+)?|NaN|Inf) \S++){1,200}+)$")
_ENDING = re.compile(r"--- (?P<how>FAIL|SKIP): (?P<name>Benchmark\S*)")
_LOGGED = re.compile(r"\s+\S+\.go:\d+: (.*)")
_EVENT = re.compile(r'^\{"(Time|Action|ImportPath|Package|Test|Output|Elapsed)":', re.MULTILINE)
_TEXT = re.compile(r"^(goos: \w+\s*$|Benchmark(?![a-z])\S*\s+\d+\s+[\d.]+ \w+/op\b|--- FAIL: Benchmark)", re.MULTILINE)
_METRICS = {
    "ns/op": TIME,
    "B/op": ALLOCATED,
    "allocs/op": Metric(name="allocations", unit=""),
    "MB/s": Metric(name="throughput", unit="B/s", better="higher", alerts=False),  # it restates the time
}


class GoEvent(Shape):
    Time: str = ""
    Package: str = ""
    Output: str = ""


@dataclass
class _Output:
    """The figures so far, by package and benchmark. Each line of `-count` is a sample."""

    reading: ParsedRun
    earlier: list[ParsedRun] = field(default_factory=list)
    """The runs of other commits or machines that came before it in the file."""
    facts: dict[str, str] = field(default_factory=dict)
    directions: dict[str, Direction] = field(default_factory=dict)
    figures: dict[tuple[str, str], dict[str, list[float]]] = field(default_factory=lambda: defaultdict(dict))

    def take(self, lines: list[str]) -> None:
        """What a benchmark prints comes before its name, and between that and its figures."""
        waiting = announced = ""
        for number, line in enumerate(lines):
            if ending := _ENDING.search(line):
                self._ended(
                    ending["name"], ending["how"], [*lines[number + 1 : number + 2], *lines[number - 1 : number]]
                )
                waiting = announced = ""
            elif started := _STARTED.search(line):
                self._lost(waiting if waiting != started[1] else "")
                waiting, line = started[1], line[started.end() :]
            elif _NAME.fullmatch(line):  # with `-v`, or where the benchmark's first print is an empty line
                announced = announced if announced.startswith(f"{line}-") else line
            elif not waiting:
                self._take_fact(line)
            name = waiting or announced
            if line.startswith(("panic: ", "fatal error: ")) or line.endswith(("[build failed]", "[setup failed]")):
                self.reading.omit(name or self.facts.get("pkg", "a package"), line.strip(), failed=True)
                waiting = announced = ""
            elif name and (found := _FIGURES.search(line)) and ("/op" in found[1] or found[1].startswith("\t")):
                self._add(name, found[1].split())
                waiting = announced = ""
            elif re.match(r"(ok|FAIL)\s+\S+\s+[\d.]+s$", line):
                self._lost(waiting)
                waiting = announced = ""
        self._lost(waiting)

    def runs(self) -> list[ParsedRun]:
        reading = self.reading
        reading.testbed, reading.versions = machine(self.facts.get("cpu")), known(commit=self.facts.get("commit"))
        for (package, name), figures in self.figures.items():
            add_figures(reading, name, package, figures, self.directions)
        return [*self.earlier, reading]

    def _take_fact(self, line: str) -> None:
        if fact := re.fullmatch(r"(pkg|cpu|commit): +(.*)", line):
            if fact[1] != "pkg" and self.figures and self.facts.get(fact[1], fact[2]) != fact[2]:
                self.earlier, self.reading = self.runs(), ParsedRun("go", self.reading.time)
                self.figures.clear()
            self.facts[fact[1]] = fact[2]
        elif stated := re.fullmatch(r"Unit (\S+) .*better=(higher|lower).*", line):
            self.directions[stated[1]] = "higher" if stated[2] == "higher" else "lower"

    def _lost(self, name: str) -> None:
        if name:
            self.reading.omit(name, "it started, and gave no result", failed=True)

    def _add(self, name: str, words: list[str]) -> None:
        for value, unit in zip(words[::2], words[1::2], strict=True):
            if not value.endswith(("NaN", "Inf")):
                if not re.fullmatch(r"[-+]?\d+\.?\d*(e[-+]?\d+)?", value):
                    raise Unreadable(f"{name} has the value {value[:40]!r}, which is no number")
                self.figures[self.facts.get("pkg", ""), name].setdefault(unit, []).append(float(value))

    def _ended(self, name: str, how: str, beside: list[str]) -> None:
        """The reason is below the line, or above it with `-v`."""
        said = next(filter(None, map(_LOGGED.fullmatch, beside)), None)
        usual = "it failed" if how == "FAIL" else "it was skipped"
        self.reading.omit(name, said[1] if said else usual, failed=how == "FAIL")


def add_figures(
    reading: ParsedRun, name: str, package: str, figures: Mapping[str, list[float]], better: Mapping[str, Direction]
) -> None:
    """Add one benchmark's samples. They and the directions are given by unit, as Go writes it."""

    def metric(written: str) -> Metric:
        """A figure of the user's own is judged only if it is a rate, or a `Unit` line says which way is better."""
        unit, stated = unit_of(written), better.get(written)
        return _METRICS.get(written) or unit.metric(stated, written).but(alerts=bool(stated) or unit.is_rate)

    samples = {metric(unit): list(map(unit_of(unit).convert, values)) for unit, values in figures.items()}
    reading.add_all(name, samples, {"package": package} if package else {})


def recognises(text: str) -> bool:
    return bool(_TEXT.search(text) or (_EVENT.search(text) and '"Action":' in text))


def read(text: str, hints: Hints) -> list[ParsedRun]:
    reading = ParsedRun("go")
    output, by_package = _Output(reading), defaultdict[str, list[str]](list)
    for event in map(GoEvent.model_validate, json_lines(text) if _EVENT.search(text) else ()):
        by_package[event.Package].append(event.Output)  # a line may be split over events, and packages interleave
        if event.Time and not reading.time:
            reading.time = reading.measured_at = moment(event.Time, hints)
    for printed in map("".join, by_package.values()) if by_package else [text]:
        output.take(lines_of(printed))
    return output.runs()
