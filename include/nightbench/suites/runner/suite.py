"""Lists the benchmarks under the subject, and has the worker measure those that are asked for."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from nightbench.harness.builds import files_below
from nightbench.harness.contents import Contents
from nightbench.harness.counting import NO_COUNTER, find_counter
from nightbench.harness.profiling import SEES_NATIVE_FRAMES, Profiler
from nightbench.harness.subjects import UvFailed
from nightbench.harness.worker import Message
from nightbench.model.document import digest
from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.footprint import Footprints
from nightbench.model.measurement import INSTRUCTIONS
from nightbench.model.profile import Profile
from nightbench.model.result import Omission
from nightbench.model.units import count
from nightbench.suites.contract import Event, Job
from nightbench.suites.passes import in_passes, most_passes
from nightbench.suites.project import STARTUP, ProjectSuite, commit_measured, variables_for
from nightbench.suites.python_worker import PythonWorker
from nightbench.suites.runner.listing import Listing
from nightbench.suites.runner.overlay import overlay
from nightbench.suites.runner.settings import RunnerSettings

WORKER = Path(__file__).with_name("worker")
TOOLS = {"asv": ("asv-runner>=0.3.2,<0.4", "pympler"), "pytest": ("pytest>=8", "pytest-benchmark<6", "pytest-codspeed")}
"""What each runner brings. The worker relies on the insides of those with an upper limit."""

_IN_A_ROUND = {"samples": 10, "enough": 0.05}
"""The most slices for one side, after warming up. Slow calls get fewer: sampling ends after `enough` seconds."""
_IN_A_TRACE = {"samples": 50, "enough": 0.1}
"""Tracing slows calls down, and it must see as many as a few slices hold: some code runs only now and then."""
_AT_NIGHT, _ENOUGH_IN_A_PASS = 30, 0.5
"""A night's slices, shared among its passes, and the seconds after which one pass has enough."""


class RunnerSuite(ProjectSuite[RunnerSettings]):
    settings_type = RunnerSettings
    description = "Your own asv or pytest benchmarks, from nightbench.toml"
    fails_alone = True
    profiles_briefly = True

    def measure(self, job: Job) -> Iterator[Event]:
        from nightbench.suites.runner.series import measurement_of

        yield from commit_measured(self.settings, job)
        with self._chosen(job) as (worker, names, lacking):
            yield from lacking
            omitted, only_counted = set[str](), job.selection.wanting_only(INSTRUCTIONS.name)
            untimed = {own for own, name in names.items() if name in only_counted}

            def read(sent: Message) -> list[Event]:
                return [measurement_of(names[sent["benchmark"]], sent, self.settings, job)]

            def one_pass(sampling: Mapping[str, object]) -> Iterator[Event]:
                for event in replace(worker, done=omitted | untimed).measure(sampling, read):
                    omitted.update([event.benchmark] if isinstance(event, Omission) else [])
                    yield _renamed(event, names)

            if names.keys() - untimed and job.brief:
                yield from one_pass(_IN_A_ROUND)
            elif names.keys() - untimed:
                yield from in_passes(
                    _AT_NIGHT,
                    lambda _, samples: one_pass({"samples": samples, "enough": _ENOUGH_IN_A_PASS}),
                    most_passes(job.preset),
                )
            counted = {own for own, name in names.items() if job.selection.wants(name, INSTRUCTIONS.name)} - omitted
            if self.settings.instructions and counted:
                counter, rest = find_counter(), replace(worker, done=names.keys() - counted)
                yield from rest.count(counter, read) if counter else [NO_COUNTER]

    def benchmarks(self, job: Job) -> list[str | Omission]:
        with self._chosen(job) as (_, names, lacking):
            return [*names.values(), *lacking]

    def profile(self, job: Job) -> Iterator[Event]:
        """Only to explain a slowdown: a suite may have thousands of benchmarks."""
        if job.selection.exactly:
            with self._chosen(job) as (worker, names, _):
                usual = Profiler(samples=800, longest=10, waits=True, native=SEES_NATIVE_FRAMES)
                profiler = _briefly(usual, job) if job.brief else usual
                yield from (_renamed(each, names) for each in worker.profile(profiler))

    def allocations(self, job: Job, memray: Callable[[], Path]) -> Iterator[Event]:
        with self._chosen(job) as (worker, names, _):
            yield from (_renamed(each, names) for each in worker.allocations(memray()))

    def contents(self, job: Job) -> Contents:
        tree = self.checkout(job)
        return Contents(job.environment, overlay=tree if tree != job.environment.checkout else None)

    def footprints(self, job: Job, contents: Contents) -> Footprints:
        with self._chosen(job) as (worker, names, lacking):
            found = worker.footprints(_IN_A_TRACE, contents, untraced=[Path(str(worker.request["tools"]))])
        own = {names[name]: each for name, each in found.benchmarks.items() if name in names}
        return found.but(benchmarks=own | dict.fromkeys(each.benchmark for each in lacking))

    def beyond_the_subject(self, job: Job) -> list[str]:
        """Which modules of benchmarks there are."""
        settings = self.settings.in_checkout(self.checkout(job))
        files = (file for path in settings.paths for file in files_below(path) if file.suffix == ".py")
        return [] if settings.runs_in_checkout else sorted(map(str, files))

    def benchmarks_version(self) -> str:
        from nightbench.suites.command.checkout import files_digest

        return files_digest(self.settings, self.settings.benchmarks, self.settings.arguments)

    def diagnose(self, job: Job) -> str:
        found = self.benchmarks(job)
        if failed := [each for each in found if isinstance(each, Omission) and each.failed]:
            raise InputError(f"{failed[0].benchmark}: {failed[0].reason}")
        return f"{self.settings.runner} has {count(sum(isinstance(each, str) for each in found), 'benchmark')}"

    def checkout(self, job: Job) -> Path | None:
        if not (own := job.environment.checkout) or not self.settings.runs_in_checkout:
            return job.environment.checkout
        newest = (job.newest and job.newest().checkout) or own
        tree = (
            job.workspace.folder
            / f"tree-{digest(self.settings.cwd, self.settings.arguments, _identity(job), newest, length=8)}"
        )
        if not tree.exists():
            there = self.settings.in_checkout(newest)
            paths = [Path(os.path.normpath(each)) for each in there.paths or [there.cwd]]
            named = [each.relative_to(newest) for each in paths if each.is_relative_to(newest)]
            draft = job.workspace.subfolder("tree") / "draft"
            overlay(draft, own, newest, named, wholly=self.settings.runner == "asv")
            draft.rename(tree)
        return tree

    @contextmanager
    def _chosen(self, job: Job) -> Iterator[tuple[PythonWorker, dict[str, str], list[Omission]]]:
        """A worker for the selected benchmarks, their names in the series by its own, and why any may be lacking."""
        settings, job = self.ready(job)
        if isinstance(settings.benchmarks, str) and not settings.paths:
            raise InputError(f"There is no {settings.cwd / settings.benchmarks}: correct suites.{self.name}.benchmarks")
        assert job.tools
        checkout = self.checkout(job)
        try:
            tools = job.tools(TOOLS[settings.runner])  # it stays in the cache for as long as this refers to it
        except UvFailed as error:
            raise NightbenchError(f"What the {settings.runner} runner needs could not be installed. {error}") from None
        request = {
            "runner": settings.runner,
            "tools": str(tools.site_packages),
            "cwd": str(settings.cwd),
            "arguments": settings.arguments,
            "paths": [str(each) for each in settings.paths],
            "checkout": checkout and str(checkout),
            # An older subject may lack what only some of the benchmarks import.
            "forgives": job.brief or job.selection.exactly is not None,
        }
        env = _variables(settings, job, checkout)
        worker = PythonWorker(self.family, job, WORKER, request, settings.benchmark_timeout, env)
        listing = self._listing(worker)
        if not listing.benchmarks and not any(each.failed for each in listing.unlisted):
            why = "".join(f" ({each.benchmark}: {each.reason})" for each in listing.unlisted[:1])
            raise InputError(
                f"{settings.runner} finds no benchmarks in {' '.join(settings.arguments)}, from {settings.cwd}{why}: "
                f"correct suites.{self.name}.benchmarks"
            )
        chosen = listing.chosen(job.selection)
        worker = replace(worker, request={**request, "wanted": {each.own_name: each.address for each in chosen}})
        yield worker, {each.own_name: each.name for each in chosen}, listing.lacking(job.selection)

    def _listing(self, worker: PythonWorker) -> Listing:
        """A workspace lists each subject's benchmarks once."""
        from nightbench.readers.reading import tidy
        from nightbench.suites.command.identity import plain_names

        key = digest(worker.request, worker.env, _identity(worker.job))
        if not (file := worker.job.workspace.folder / f"benchmarks-{key}.json").exists():
            plain = plain_names(worker.job)
            file.write_text(Listing.of(worker.messages({}), lambda name: plain(tidy(name))).model_dump_json())
        return Listing.model_validate_json(file.read_bytes())


def _briefly(profiler: Profiler, job: Job) -> Profiler:
    """Without native frames py-spy takes twice the samples, so those are read only where there can be any."""
    folders = filter(None, [job.environment.site_packages, job.environment.checkout])
    has_extensions = any(any(each.rglob("*.so")) for each in folders)
    return replace(profiler, longest=2.5, rate=1000, native=profiler.native and has_extensions)


def _identity(job: Job) -> list[object]:
    """Of the subject as it is built."""
    return [job.environment.python, job.environment.checkout, *(each.record.id for each in job.environment.builds)]


def _renamed(event: Event, names: Mapping[str, str]) -> Event:
    if isinstance(event, Omission | Profile):
        return event.but(benchmark=names.get(event.benchmark, event.benchmark))
    return event


def _variables(settings: RunnerSettings, job: Job, checkout: Path | None) -> dict[str, str]:
    own = [each for each in settings.env.get("PYTHONPATH", "").split(os.pathsep) if each]
    # With one seed for every process, the order of a set would favour one side in every round.
    variables = {"PYTHONHASHSEED": "random", "PYTHONDONTWRITEBYTECODE": "1"}
    if checkout:
        own = own or [str(each) for each in (checkout / "src", checkout) if each.is_dir()]
        # A checkout is not compiled yet, and its build must stay as it is.
        variables |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(job.workspace.folder / "bytecode")}
    if settings.runner == "asv":
        variables |= {"ASV": "true", "ASV_CONF_DIR": str(settings.cwd)}
    paths = {"PYTHONPATH": [str(STARTUP), *own], "SUBJECT_FOLDERS": own if checkout else []}
    return variables | variables_for(settings, job) | {name: os.pathsep.join(each) for name, each in paths.items()}
