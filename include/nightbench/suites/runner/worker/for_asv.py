"""asv's benchmarks, through asv's own `asv_runner`. As there, each runs in a forked copy of this process."""

from __future__ import annotations

import inspect
import math
import os
import pickle
import pkgutil
import re
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from asv_runner._aux import update_sys_path
from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.benchmarks.time import TimeBenchmark
from asv_runner.benchmarks.timeraw import TimerawBenchmark
from asv_runner.discovery import _get_benchmark

from .forgiving import forgiving_imports
from .origins import Origins

if TYPE_CHECKING:
    from nightbench.harness.instruments import TimedCall
    from nightbench.harness.probe import Probe

_CACHE = "cache.pickle"


def run(probe: Probe) -> None:
    suite = AsvSuite(probe)
    if "wanted" not in probe.request:
        suite.list_all()
        return
    wanted = {name: address for name, address in probe.request["wanted"].items() if not probe.is_done(name)}
    if probe.is_tracing:  # so that a footprint does not depend on what else is traced
        suite.list_all()
    elif any(address["weighs_the_process"] for address in wanted.values()):
        for _ in suite.modules(quietly=True):  # as asv does, so that its size does not depend on what else is measured
            pass
    for name in sorted(wanted):
        with probe.watched(name, wanted[name]["timeout"]), probe.case(name):
            suite.measure(name, wanted[name])


class AsvSuite:
    def __init__(self, probe: Probe) -> None:
        self.probe, self.origins = probe, Origins(probe)
        self.folder = Path(probe.request["paths"][0]).resolve()
        self.caches: dict[str, str | None] = {}
        """The folder that each `setup_cache` has run in, or None if it failed."""
        update_sys_path(str(self.folder))

    def modules(self, name: str = "", quietly: bool = False) -> Iterator[tuple[str, ModuleType]]:
        """The module and all below it, each with the start of its benchmarks' names."""
        probe, module, shown = self.probe, None, name or self.folder.name
        if not probe.is_done(shown):
            with probe.watched(shown, is_preparation=True):
                try:
                    module = self._imported(name)
                except BaseException as error:
                    if not quietly:
                        self._unlisted(shown, error)
        if module:
            yield name, module
            for each in pkgutil.iter_modules(getattr(module, "__path__", [])):
                yield from self.modules(f"{name}.{each.name}".lstrip("."), quietly)

    def list_all(self) -> None:
        for name, module in self.modules():
            for key in [each for each in vars(module) if not each.startswith("_")]:
                try:
                    for method in _methods(getattr(module, key)):
                        self._list(name, key, method)
                except Exception as error:
                    self._unlisted(f"{name}.{key}".lstrip("."), error)

    def measure(self, name: str, address: dict[str, Any]) -> None:
        with self.probe.watched(name, is_preparation=True):
            benchmark = self._found(address["module"], address["key"], address["method"])
        if name not in (names := _names(benchmark) if benchmark else []):
            raise LookupError("its name is not the same in every process: give its parameters a steady repr")
        benchmark.set_param_idx(names.index(name))
        folder = self._cache_folder(name, benchmark) if benchmark.setup_cache_key else tempfile.mkdtemp()
        if folder:
            self.origins.check()  # once for what is imported so far, and not again in every fork
            self.probe.turn(name, -1, name)
            self.probe.apart(name, partial(self._measure, name, benchmark, folder))

    def _imported(self, name: str) -> ModuleType:
        forgiven = forgiving_imports(lambda file: file.startswith(f"{self.folder}{os.sep}"))
        with forgiven if self.probe.request["forgives"] else nullcontext():
            return import_module(f"{self.folder.name}.{name}".rstrip("."))

    def _unlisted(self, name: str, error: BaseException) -> None:
        reason = f"It can't be imported: {type(error).__name__}: {error}"
        self.probe.send("omission", benchmark=name, reason=reason, failed=True)

    def _found(self, module_name: str, key: str, method: str | None) -> Any:
        """asv's object for that function or method, or None if it is no benchmark."""
        owner = getattr(module := self._imported(module_name), key)
        if method:
            return _get_benchmark(method, module, owner, getattr(owner, method))
        return _get_benchmark(key, module, None, owner)

    def _list(self, module: str, key: str, method: str | None) -> None:
        if benchmark := self._found(module, key, method):
            address = {"module": module, "key": key, "method": method, "timeout": benchmark.timeout}
            address["weighs_the_process"] = benchmark.type == "peakmemory"
            for name in _names(benchmark):
                self.probe.send("listed", benchmark=name, address=address)

    def _cache_folder(self, name: str, benchmark: Any) -> str | None:
        """Each process runs `setup_cache` anew, or data that it drew at random would favour one side in every round."""

        def make() -> None:
            os.chdir(folder)
            Path(_CACHE).write_bytes(pickle.dumps(benchmark.do_setup_cache()))
            self.probe.leave_trace(benchmark.setup_cache_key, is_preparation=True)

        key = f"The setup_cache at {benchmark.setup_cache_key}"
        if self.probe.is_done(key) or self.caches.get(key, "") is None:
            raise RuntimeError("its setup_cache has failed")
        if key not in self.caches:
            folder = tempfile.mkdtemp()
            with self.probe.watched(key, benchmark.setup_cache_timeout or benchmark.timeout, is_preparation=True):
                self.caches[key] = folder if self.probe.apart(name, make) else None
        return self.caches[key]

    def _measure(self, name: str, benchmark: Any, folder: str) -> None:
        os.chdir(folder)
        if benchmark.setup_cache_key:
            benchmark.set_cache(pickle.loads(Path(_CACHE).read_bytes()))
        is_skipped = benchmark.do_setup()
        try:
            samples = [math.nan] if is_skipped else self._samples(name, benchmark)
        except SkipNotImplemented:
            samples = [math.nan]
        finally:
            benchmark.do_teardown()
        if any(map(math.isnan, samples)):
            raise self.probe.Unavailable("It skips itself")
        self.origins.check()
        self.probe.leave_trace(name, needs=[benchmark.setup_cache_key] if benchmark.setup_cache_key else [])
        if samples:
            facts = {"type": str(benchmark.type), "unit": str(benchmark.unit), "version": benchmark.version}
            self.probe.send("measurement", benchmark=name, samples=samples, **facts)

    def _samples(self, name: str, benchmark: Any) -> list[float]:
        """There are none if it was profiled, or has no instructions to count."""
        is_profiled = "profiler" in self.probe.request
        if is_profiled and isinstance(benchmark, TimerawBenchmark):
            raise self.probe.Unavailable("A timeraw benchmark runs in processes of its own, which are not profiled")
        if self.probe.is_counting and (
            isinstance(benchmark, TimerawBenchmark) or not isinstance(benchmark, TimeBenchmark)
        ):
            return []
        if is_profiled or isinstance(benchmark, TimeBenchmark):
            times = self.probe.measure(name, self._call(benchmark), place=name)
            return times["samples"] if times else []
        found = benchmark.do_run()
        values = found["samples"] if isinstance(found, dict) else [found]
        if None in values:
            raise TypeError("it returned None, and not a number")
        return [float(each) for each in values]

    def _call(self, benchmark: Any) -> TimedCall:
        arguments = benchmark._build_params()
        action = partial(benchmark.func, *arguments)
        before = benchmark.redo_setup if benchmark._setups or benchmark._teardowns else self.probe.no_preparation
        if not isinstance(benchmark, TimeBenchmark):
            return self.probe.TimedCall(action, before, warmups=0)
        # A benchmark with a `setup` may use its data up, so asv runs that again before every call.
        needs_setup = benchmark._setups and benchmark._setup_isolates_timed_calls
        timer = (benchmark._get_interleaved_timer if needs_setup else benchmark._get_timer)(*arguments)
        repeat = benchmark.repeat[1] if isinstance(benchmark.repeat, (tuple, list)) else benchmark.repeat
        is_cold = benchmark.warmup_time == 0 and bool(benchmark.number or needs_setup)
        return self.probe.TimedCall(
            action,
            before,
            timer=lambda calls: timer.timeit(calls) / calls,
            calls=benchmark.number or (1 if is_cold else None),
            warmups=0 if is_cold else 1,
            most_samples=repeat or math.inf,
        )


def _methods(owner: object) -> list[str | None]:
    """What asv looks at in one of a module's names: a class's methods, or None for a function itself."""
    if inspect.isclass(owner) and not inspect.isabstract(owner):
        return [name for name, each in inspect.getmembers(owner) if inspect.isfunction(each) or inspect.ismethod(each)]
    return [None] if inspect.isfunction(owner) else []


def _names(benchmark: Any) -> list[str]:
    """One for each combination of parameters, spelled as readers/asv.py spells them."""
    named = (f"{benchmark.name}({', '.join(each)})" if each else benchmark.name for each in product(*benchmark.params))
    return [re.sub(r" at 0x[0-9a-fA-F]+", "", each) for each in named]
