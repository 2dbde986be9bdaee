"""Drops old artifacts, environments and builds. Measurements, findings, experiments and decisions are never touched."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from nightbench.findings.references import Background
from nightbench.findings.replay import current_ledger
from nightbench.harness.caches import BUILDS, ENVIRONMENTS, REPOSITORIES, SNAPSHOTS, remove_cached
from nightbench.harness.subjects import environment_name
from nightbench.model.finding import Ledger
from nightbench.model.history import History, Origin
from nightbench.model.run import RUN_ID, is_in_the_future, run_start
from nightbench.model.subject import Subject, split_pins
from nightbench.model.summary import Summary
from nightbench.settings.context import Context
from nightbench.store import keys
from nightbench.store.index import load_history
from nightbench.store.objects import Entry
from nightbench.store.store import Store, stored_experiments


@dataclass(frozen=True)
class PrunePlan:
    objects: dict[str, list[Entry]]
    """By run."""
    folders: dict[Path, int]
    """Environments, snapshots, builds and mirrors, with their sizes."""


def plan_prune(context: Context, artifacts_age: float, environments_age: float) -> PrunePlan:
    store, history = context.store, load_history(context.store, save=False)
    history, ledger = history.without(filter(is_in_the_future, history.runs)), current_ledger(store)
    needed = _needed_runs(
        history,
        {
            run
            for finding in ledger.findings
            if finding.is_open
            for shift in finding.shifts
            for run in (shift.good_run, shift.first_run, finding.opened, (finding.flame_graph or "").partition("/")[0])
        },
    )
    first_profiled = {(each.run, each.suite) for each in _first_profiled(history.without(ledger.excluded))}
    cutoff = datetime.now(UTC) - timedelta(seconds=artifacts_age)

    objects: dict[str, list[Entry]] = {}
    for entry in (*store.objects.entries(keys.RUNS), *store.objects.entries(keys.REPORTS)):
        _, run, *inside = entry.key.split("/")
        if RUN_ID.fullmatch(run) and run_start(run) < cutoff and run not in needed and _is_artifact(entry.key, inside):
            is_first_profile = entry.key.startswith(keys.RUNS) and entry.key.endswith(".folded")
            if not (is_first_profile and (run, inside[0]) in first_profiled):
                objects.setdefault(run, []).append(entry)
    held_to = {origin.run for origin in _references(history, ledger)} | set(ledger.references.values())
    results = [store.intact_result(o.run, o.suite, o.attempt) for o in history.origins if o.run in needed | held_to]
    subjects = [each.subject for each in results if each]
    unused = [each for each in _idle_folders(context.settings.home, environments_age) if not _is_used(each, subjects)]
    if not all(results):  # a snapshot can't be built again, and the damaged result may be the one that names it
        unused = [folder for folder in unused if folder.parent.name != SNAPSHOTS]
    return PrunePlan(objects, {folder: _size(folder) for folder in unused})


def prune(context: Context, plan: PrunePlan) -> None:
    history = load_history(context.store, save=False)
    for run, entries in plan.objects.items():
        _redraw_without_pictures(context.store, run, history)
        context.store.objects.delete(entry.key for entry in entries)
    for folder in plan.folders:
        remove_cached(folder)


def _is_used(folder: Path, subjects: list[Subject]) -> bool:
    """An environment is named after its pins and its Python. A pin holds a snapshot's name, or a build's start."""
    if folder.parent.name == ENVIRONMENTS:
        pins = {tuple(split_pins(each.pins)[0].values()) for each in subjects}
        return any(environment_name(each, folder / "bin/python") == folder.name for each in pins)
    return any(folder.name.partition("-")[0] in pin for each in subjects for pin in each.pins.values())


def _needed_runs(history: History, for_findings: set[str]) -> set[str]:
    """The runs that findings rest on, and each suite's newest, which the next night is compared with."""
    return for_findings | _newest_runs(history)


def _newest_runs(history: History) -> set[str]:
    return set({origin.suite: origin.run for origin in history.origins if origin.trigger != "sweep"}.values())


def _references(history: History, ledger: Ledger) -> list[Origin]:
    return [each for run in _newest_runs(history) for each in Background.of(ledger, history, run).references.values()]


def _first_profiled(history: History) -> list[Origin]:
    newest_first = reversed(history.origins)
    return list({(each.suite, each.testbed, name): each for each in newest_first for name in each.profiles}.values())


def _is_artifact(key: str, inside: list[str]) -> bool:
    """A file of a try, or a report's copy or drawing of one. JSON files hold figures, and stay."""
    if key.startswith(keys.RUNS):
        return len(inside) == 3 and not key.endswith(".json")
    return len(inside) == 2


def _idle_folders(home: Path, age: float) -> Iterator[Path]:
    for folder in sorted(
        each for kind in (ENVIRONMENTS, SNAPSHOTS, BUILDS, REPOSITORIES) for each in home.glob(f"{kind}/*/")
    ):
        if folder.is_dir() and max(each.stat().st_mtime for each in (folder, *folder.glob("*"))) < time.time() - age:
            yield folder


def _size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def _redraw_without_pictures(store: Store, run: str, history: History) -> None:
    from nightbench.publishing.night import suite_pages

    if summary := store.find_intact(keys.summary(run), Summary):
        experiments = stored_experiments(store, run)
        for name, result in store.results(run).counted.items():
            if name in summary.suites:
                for path, content in suite_pages(store, summary, name, result, history, experiments, pruned=True):
                    store.objects.write(keys.REPORTS + path, content)
