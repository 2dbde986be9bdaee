"""Modules with benchmarks for `go test`."""

from collections.abc import Iterator

from nightbench.operations.discovery.found import FoundSuite, WorkingFolder, suite_name
from nightbench.suites.command.settings import REGEX, RESULT

_TEST = "go test -vet=off -run '^$'"


def suites(working: WorkingFolder) -> Iterator[FoundSuite]:
    files = working.files("*_test.go", holding=r"^func Benchmark.*testing\.B\)")
    for module in filter(None, dict.fromkeys(working.nearest(each.parent, "go.mod") for each in files)):
        commands = {
            "build": f"{working.entering(module)}{_TEST} ./...",
            "command": f"{_TEST} -bench . -benchmem -benchtime 200ms -count 5 ./... > {RESULT}",
            "brief_command": f"{_TEST} -bench {REGEX} -benchmem -benchtime 50ms ./... > {RESULT}",
        }
        description = f"Go benchmarks in the module of {working.shown(module / 'go.mod')}"
        yield FoundSuite(suite_name(module.name), "go", description, working.checked_out(module) | commands)
