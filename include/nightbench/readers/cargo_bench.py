"""What `cargo bench` prints, with Rust's own harness or with Criterion, as text or as JSON lines. It states no time."""

import re

from nightbench.readers.criterion import per_iteration
from nightbench.readers.documents import Number, Shape, json_lines
from nightbench.readers.files import lines_of
from nightbench.readers.reading import Hints, ParsedRun
from nightbench.readers.units import unit_of

_NUMBER = r"\d[\d,]{0,40}(?:\.\d{1,20})?"
_TEST = re.compile(r"[.iF]*+test (?P<name>\S.{0,500}?) +\.\.\. ?(?P<rest>.*)")
"""With `--quiet`, the line starts with a mark for each test that came before."""
_FAILED_QUIETLY = re.compile(r"(?P<name>\S+) --- FAILED")
_BENCH = re.compile(rf"bench: +(?P<value>{_NUMBER}) (?P<unit>\S+/\w+)")
_CRITERION = re.compile(rf"time: +\[\S+ \S+ (?P<value>{_NUMBER}) (?P<unit>[^\s%]+) \S+ [^\s%]+\]$")
_AS_JSON = r'"reason": ?"benchmark-complete"|"type": ?"bench"'
_ANY = re.compile(
    rf"bench: +{_NUMBER} \S+/\w+ \(\+/-|time: +(\x1b\[\d*m)*\[(\x1b\[\d*m)*{_NUMBER} |{_AS_JSON}|^test result: ",
    re.MULTILINE,
)


class CargoCriterionMessage(Shape):
    id: str
    measured_values: list[Number]
    iteration_count: list[Number]
    unit: str


class LibtestMessage(Shape):
    name: str
    median: Number


def recognises(text: str) -> bool:
    """A JSON document may quote such output, and is not meant."""
    is_document = re.match(r"\s*(\[\s*\{|\{\s*\n)", text) or (
        text.lstrip().startswith("{") and not re.search(_AS_JSON, text)
    )
    return not is_document and bool(_ANY.search(text))


def read(text: str, hints: Hints) -> list[ParsedRun]:
    reading, started, above = ParsedRun("cargo-bench"), "", ""

    def add(name: str, value: str, unit: str) -> None:
        found = unit_of(unit.removesuffix("/iter"))
        reading.add(name, found.metric(), [found.convert(float(value.replace(",", "")))])

    for line in lines_of(text):
        if failed := _FAILED_QUIETLY.fullmatch(line):
            reading.omit(failed["name"], "it failed", failed=True)
        elif test := _TEST.fullmatch(line):
            if started and "bench:" in test["rest"]:
                reading.omit(started, "it started, and gave no result", failed=True)
            started, line = test["name"], test["rest"]
            if line in ("FAILED", "ignored", "ok") or line.startswith("ignored,"):
                if line == "FAILED":
                    reading.omit(started, "it failed", failed=True)
                started = ""
        if started and (bench := _BENCH.search(line)):  # what a benchmark prints comes between its name and its result
            add(started, bench["value"], bench["unit"])
            started = ""
        elif _BENCH.search(line):
            reading.note(f"A result was left out, since it follows no benchmark's name: {line.strip()[:100]!r}.")
        elif "time:" in line and (found := _CRITERION.search(line)):  # a long name has the line above to itself
            add(line[: found.start()].strip() or above, found["value"], found["unit"])
        above = line.strip() or above
    if started:
        reading.omit(started, "it started, and gave no result", failed=True)
    if re.search(_AS_JSON, text):
        _add_messages(reading, text)
    return [reading]


def _add_messages(reading: ParsedRun, text: str) -> None:
    for fields in json_lines(text):
        if fields.get("reason") == "benchmark-complete":
            done = CargoCriterionMessage.model_validate(fields)
            samples = per_iteration(done.id, done.measured_values, done.iteration_count, done.unit)
            reading.add(done.id, unit_of(done.unit).metric(), samples)
        elif fields.get("type") == "bench":
            bench = LibtestMessage.model_validate(fields)
            reading.add(bench.name, unit_of("ns").metric(), [unit_of("ns").convert(bench.median)])
        elif (fields.get("type"), fields.get("event")) == ("test", "failed"):
            reading.omit(str(fields.get("name")), "it failed", failed=True)
