"""pytest's benchmarks. pytest collects and runs them, and pytest-benchmark's fixture hands its timing over to us."""

from __future__ import annotations

import gc
import inspect
import os
import sys
import unittest
from collections.abc import Generator
from contextlib import nullcontext
from functools import partial, wraps
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .fixture import TimedFixture
from .forgiving import forgiving_imports
from .origins import Origins

if TYPE_CHECKING:
    from nightbench.harness.probe import Probe

_NAMES = ("benchmark", "codspeed_benchmark")
"""Of the fixtures, and of the markers."""
_SWITCHED_OFF = {"xdist": "-n0", "pytest_cov": "--no-cov", "pytest_timeout": "--timeout=0"}
"""Plugins that a project's own options may turn on, and that would disturb the timing."""
_OVERRULED: dict[str, object] = {
    **dict.fromkeys(("benchmark_skip", "benchmark_disable", "benchmark_only", "benchmark_autosave"), False),
    **dict.fromkeys(("benchmark_compare_fail", "benchmark_json", "benchmark_save", "xmlpath")),
    "benchmark_compare": [],
    "benchmark_histogram": [],
    "log_file": os.devnull,
    "maxfail": 0,
}
"""Options that would keep benchmarks from running, or write into the user's folder."""


def run(probe: Probe) -> None:
    scratch = Path.cwd()
    os.chdir(probe.request["cwd"])
    os.environ["PY_IGNORE_IMPORTMISMATCH"] = "1"  # a conftest.py inside the package is the subject's
    options = ["-p", "no:codspeed", "-o", f"cache_dir={scratch}/cache", f"--benchmark-storage={scratch}/storage"]
    options += [option for plugin, option in _SWITCHED_OFF.items() if find_spec(plugin)]
    options += ["--assert=plain"] if probe.is_tracing else []  # rewriting reads modules as if they were data
    plugin = BenchmarkPlugin(probe)
    code = pytest.main([*probe.request["arguments"], *options], [plugin])
    sys.stdout.flush()
    os._exit(0 if plugin.is_through else code or 1)  # without waiting for threads that a benchmark has left


def _is_benchmark(item: pytest.Item) -> bool:
    return any(name in getattr(item, "fixturenames", ()) or item.get_closest_marker(name) for name in _NAMES)


def _place(item: pytest.Item) -> str:
    """It sorts as the tests stand in their files, whatever order a plugin has shuffled them into."""
    return f"{item.parent.nodeid if item.parent else ''} {item.location[1] or 0:07} {item.name}"


def _said(report: pytest.CollectReport | pytest.TestReport) -> str:
    """The reason for a skip, or the exception of a failure."""
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].removeprefix("Skipped: ")
    errors = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else errors[-1] if errors else report.longreprtext)[:500]


class BenchmarkPlugin:
    def __init__(self, probe: Probe) -> None:
        self.probe, self.origins = probe, Origins(probe)
        self.wanted: dict[str, dict[str, str]] | None = probe.request.get("wanted")
        self.wanted_files = {each["file"] for name, each in (self.wanted or {}).items() if not probe.is_done(name)}
        self.files: set[str] = set()
        self.is_through = False
        self.reports: list[pytest.TestReport] = []
        self.timed: TimedFixture | None = None
        """Both are of the test under way."""
        for path in probe.request["paths"]:
            self.origins.claim(Path(path))

    @pytest.fixture
    def codspeed_benchmark(self, benchmark: object) -> object:
        return benchmark

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        parser.addoption("--codspeed", action="store_true")

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        vars(config.option).update(_OVERRULED)
        config.addinivalue_line("markers", "codspeed_benchmark: a benchmark")

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        name = collector.nodeid
        if isinstance(collector, pytest.Module):
            self.origins.claim(collector.path)
            self.files.add(str(collector.path))
        # A trace imports them all, so that a footprint does not depend on what else is traced.
        is_chosen = self.wanted is not None and not self.probe.is_tracing
        is_unwanted = is_chosen and str(collector.path) not in self.wanted_files
        if self.probe.is_done(name) or (isinstance(collector, pytest.File) and is_unwanted):
            collector.collect = list  # type: ignore[method-assign]
        forgiven = forgiving_imports(lambda file: file in self.files or file.endswith("conftest.py"))
        with (
            self.probe.watched(name, is_preparation=True),
            forgiven if self.probe.request["forgives"] else nullcontext(),
        ):
            report = yield
        if not report.passed:
            # Ordinary tests often need packages that the subject has no use for.
            matters = not collector.path.is_file() or b"benchmark" in collector.path.read_bytes()
            reason = f"It can't be collected: {_said(report)}" if report.failed else _said(report)
            if self.wanted is None:
                self.probe.send("omission", benchmark=name or ".", reason=reason, failed=report.failed and matters)
            report.outcome, report.longrepr = "passed", None
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = sorted(filter(_is_benchmark, session.items), key=_place)
        if self.wanted is None:
            for item in items:
                self.probe.send("listed", benchmark=item.nodeid, address={"file": str(item.path)})
        else:
            self._run_all(
                [each for each in items if each.nodeid in self.wanted and not self.probe.is_done(each.nodeid)]
            )
            for name in self.wanted.keys() - {each.nodeid for each in items}:
                if not self.probe.is_done(name):
                    reason = "It was not collected again: its name must be the same in every process"
                    self.probe.send("omission", benchmark=name, reason=reason, failed=True)
        self.is_through = True
        return True

    def _run_all(self, items: list[pytest.Item]) -> None:
        gc.freeze()  # a collection that visits all that was imported takes longer than most benchmarks
        for item, following in zip(items, [*items[1:], None]):  # noqa: B905 - a subject may be on Python 3.9
            with self.probe.watched(item.nodeid), self.probe.case(item.nodeid):
                if self.probe.is_tracing:  # or it would miss the fixtures and caches that an earlier test has filled
                    self.probe.apart(item.nodeid, partial(self._run, item, None))
                else:
                    self._run(item, following)

    def _run(self, item: pytest.Item, following: pytest.Item | None) -> None:
        self.probe.turn(item.nodeid, -1, _place(item))
        self.reports, self.timed = [], None
        for marker in item.iter_markers("benchmark"):
            marker.kwargs.pop("max_rounds", None)  # type: ignore[attr-defined]  # pytest-codspeed's alone
        if item.config.pluginmanager.hasplugin("timeout"):  # it would count the other side's turns
            item.add_marker(pytest.mark.timeout(0), append=False)
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except Exception:  # such as from pytest.exit()
            item.session._setupstate.teardown_exact(None)
            raise
        self._send(item)

    def _send(self, item: pytest.Item) -> None:
        name, unpassed = item.nodeid, [each for each in self.reports if not each.passed]
        samples = self.timed.samples if self.timed else None
        if samples == []:
            return
        if unpassed and not (samples and self.probe.is_counting):
            reason = getattr(unpassed[0], "wasxfail", None) or _said(unpassed[0])
            self.probe.send("omission", benchmark=name, reason=reason, failed=any(each.failed for each in unpassed))
        elif samples is None:
            raise self.probe.Unavailable("It never calls its `benchmark` fixture")
        else:
            self.origins.check()
            self.probe.leave_trace(name)
            given = item.callspec.params if hasattr(item, "callspec") else {}
            plain = {key: each for key, each in given.items() if isinstance(each, (str, int, float))}
            self.probe.send("measurement", benchmark=name, samples=samples, parameters=plain)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
        fixture = yield
        if fixturedef.argname == "benchmark" and hasattr(fixture, "_raw_pedantic"):
            self.timed = TimedFixture(self.probe, fixture, request.node.nodeid, _place(request.node))
        return fixture

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Function) -> None:
        """A test that has the marker and no fixture is timed whole, as pytest-codspeed does."""
        if {*_NAMES} & {*item.fixturenames}:
            return
        fixture = item._request.getfixturevalue("benchmark")
        if not isinstance(item.instance, unittest.TestCase):
            item.runtest = partial(fixture, item.runtest)  # type: ignore[method-assign]
        elif inspect.iscoroutinefunction(method := item.obj):
            pytest.skip("An async test of unittest can't be repeated")
        else:
            item.obj = wraps(method)(lambda: fixture(method))  # `runtest` would include its setUp
