"""Drops old artifacts, environments and builds. Measurements, findings, experiments and decisions are never touched."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from nightbench.findings.needed import Needs
from nightbench.harness.caches import remove_cached
from nightbench.harness.eviction import CacheLimit, cached_folders
from nightbench.model.history import History, Origin
from nightbench.model.run import RUN_ID, run_start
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
    rounds: Sequence[Entry] = ()
    """Old logs of rounds, and old footprints. The experiments keep what those showed."""


def plan_prune(context: Context, artifacts_age: float, environments_age: float) -> PrunePlan:
    store, needs = context.store, Needs(context.store)
    first_profiled = {(each.run, each.suite) for each in _first_profiled(needs.history.without(needs.ledger.excluded))}
    cutoff, last_nights = (datetime.now(UTC) - timedelta(seconds=each) for each in (artifacts_age, 2 * 86400))

    objects: dict[str, list[Entry]] = {}
    for entry in (*store.objects.entries(keys.RUNS), *store.objects.entries(keys.REPORTS)):
        _, run, *inside = entry.key.split("/")
        if (
            RUN_ID.fullmatch(run)
            and run_start(run) < cutoff
            and run not in needs.runs
            and _is_artifact(entry.key, inside)
        ):
            is_first_profile = entry.key.startswith(keys.RUNS) and entry.key.endswith(".folded")
            if not (is_first_profile and (run, inside[0]) in first_profiled):
                objects.setdefault(run, []).append(entry)
    logged = (*store.objects.entries(keys.ROUNDS), *store.objects.entries(keys.FOOTPRINTS))
    rounds = [each for each in logged if each.modified < min(cutoff, last_nights)]
    folders, home = cached_folders(context.settings.home), context.settings.home
    idle = [
        each
        for each in folders
        if each.last_used < time.time() - environments_age and not each.is_leased and not needs.is_needed(each.path)
    ]
    surplus = CacheLimit(home, context.settings.prune.cache_size, needs.is_needed).surplus(folders)
    return PrunePlan(objects, {each.path: each.size for each in folders if each in idle or each in surplus}, rounds)


def prune(context: Context, plan: PrunePlan) -> list[Path]:
    """Return the folders that are still there: those in use, and those with files that this user may not delete."""
    history = load_history(context.store, save=False)
    for run, entries in plan.objects.items():
        _redraw_without_pictures(context.store, run, history)
        context.store.objects.delete(entry.key for entry in entries)
    context.store.objects.delete(entry.key for entry in plan.rounds)
    return [folder for folder in plan.folders if not remove_cached(folder)]


def _first_profiled(history: History) -> list[Origin]:
    newest_first = reversed(history.origins)
    return list({(each.suite, each.testbed, name): each for each in newest_first for name in each.profiles}.values())


def _is_artifact(key: str, inside: list[str]) -> bool:
    """A file of a try, or a report's copy or drawing of one. JSON files hold figures, and stay."""
    if key.startswith(keys.RUNS):
        return len(inside) == 3 and not key.endswith(".json")
    return len(inside) == 2


def _redraw_without_pictures(store: Store, run: str, history: History) -> None:
    from nightbench.publishing.night import suite_pages

    if summary := store.find_intact(keys.summary(run), Summary):
        experiments = stored_experiments(store, run)
        for name, result in store.results(run).counted.items():
            if name in summary.suites:
                for path, content in suite_pages(store, summary, name, result, history, experiments, pruned=True):
                    store.objects.write(keys.REPORTS + path, content)
