"""The suites that nightbench knows: its own, and those that installed packages register."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from pydantic import ConfigDict

from nightbench.model.errors import InputError, NightbenchError, explain
from nightbench.suites import command, ipyparallel, joblib, kfp, runner, taskvine, trace
from nightbench.suites.contract import Event, Job, Suite, SuiteSettings

BUILT_IN: dict[str, type[Suite[Any]]] = {
    "kfp": kfp.SUITE,
    "trace": trace.SUITE,
    "joblib": joblib.SUITE,
    "ipyparallel": ipyparallel.SUITE,
    "taskvine": taskvine.SUITE,
}

DECLARED: type[Suite[Any]] = command.SUITE
"""What any other `[suites.<name>]` table is, unless it has a `runner`."""
DECLARED_BY: dict[str, type[Suite[Any]]] = {"command": DECLARED, "runner": runner.SUITE}
"""By the key that makes a table one."""


ENTRY_POINTS = "nightbench.suites"


class _AnySettings(SuiteSettings):
    model_config = ConfigDict(extra="ignore")


class FaultySettings(_AnySettings):
    """Takes the place of a suite's or a variant's settings that are wrong."""

    fault: str


class Unusable(Suite[SuiteSettings]):
    """Takes the place of a suite that can't be imported or is set up wrongly, so that it fails alone."""

    settings_type = _AnySettings

    def measure(self, job: Job) -> Iterator[Event]:
        raise self.error

    def benchmarks(self, job: Job) -> list[str]:
        raise self.error

    def diagnose(self, job: Job) -> str:
        raise self.error

    @property
    def error(self) -> NightbenchError:
        is_faulty = isinstance(self.settings, FaultySettings)
        return InputError(dict(self.settings)["fault"]) if is_faulty else NightbenchError(self.description)


@cache
def registered() -> dict[str, type[Suite[Any]]]:
    """The suites of other packages, by the name of their entry point. None replaces a built-in one."""
    found = {}
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda each: each.name):
        try:
            suite = entry.load()
            if not (isinstance(suite, type) and issubclass(suite, Suite)):
                raise TypeError("it is no subclass of nightbench.Suite")
        except Exception as error:
            reason = f"{entry.value} can't be loaded as a suite ({explain(error)}): fix or uninstall its package"
            suite = type(entry.name, (Unusable,), {"description": reason})
        found[entry.name] = suite
    return {name: suite for name, suite in found.items() if name not in BUILT_IN}
