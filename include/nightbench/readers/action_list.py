"""The plain list of names, units and values that github-action-benchmark takes from custom tools. It states no time."""

from typing import Any

from pydantic import RootModel

from nightbench.readers.github_action import ActionCase
from nightbench.readers.reading import Hints, ParsedRun
from nightbench.readers.units import unit_of


def recognises(document: list[Any]) -> bool:
    return any(isinstance(each, dict) and {"name", "value"} <= each.keys() for each in document)


def read(document: list[Any], hints: Hints) -> list[ParsedRun]:
    reading = ParsedRun("benchmarks")
    for case in RootModel[list[ActionCase]].model_validate(document).root:
        if case.value is None:
            reading.omit(case.name, "it has no value", failed=True)
        else:
            unit = unit_of(case.first_unit)
            reading.add(case.name, unit.metric(), [unit.convert(float(case.value))])
    return [reading]
