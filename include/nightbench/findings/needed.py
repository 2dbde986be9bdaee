"""Which runs, and which of a worker's cached folders, the references and the open findings still need."""

import logging
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from nightbench.findings.references import Background
from nightbench.findings.replay import current_ledger
from nightbench.harness.caches import BUILDS, ENVIRONMENTS, LAST_USED, SNAPSHOTS
from nightbench.harness.commits import GitRequirement
from nightbench.harness.eviction import CacheLimit
from nightbench.harness.git import Git
from nightbench.harness.repositories import commit_in
from nightbench.harness.subjects import environment_name
from nightbench.model.errors import StoreError
from nightbench.model.finding import Ledger
from nightbench.model.history import History
from nightbench.model.run import is_in_the_future
from nightbench.model.subject import Subject, split_pins
from nightbench.settings.context import Context
from nightbench.store.index import load_history
from nightbench.store.store import Store

log = logging.getLogger(__name__)


def cache_limit(context: Context) -> CacheLimit:
    return CacheLimit(context.settings.home, context.settings.prune.cache_size, Needs(context.store).is_needed)


class _Subjects(NamedTuple):
    in_use: list[Subject]
    every: list[Subject]
    has_damage: bool


class Needs:
    """It reads the store when it is first asked."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def history(self) -> History:
        history = load_history(self.store, save=False)
        return history.without(filter(is_in_the_future, history.runs))

    @cached_property
    def ledger(self) -> Ledger:
        return current_ledger(self.store)

    @cached_property
    def runs(self) -> set[str]:
        """The runs that open findings rest on, and each suite's newest, which the next night is compared with."""
        return self._newest | {
            run
            for finding in self.ledger.findings
            if finding.is_open
            for shift in finding.shifts
            for run in (shift.good_run, shift.first_run, finding.opened, (finding.flame_graph or "").partition("/")[0])
        }

    def is_needed(self, folder: Path) -> bool:
        """A reference that waits for its turn can be built again then, so it keeps only what it is built from."""
        kind = folder.parent.name
        if not (known := self._subjects):
            return True
        subjects = known.in_use if kind in (ENVIRONMENTS, BUILDS) else known.every
        if kind == SNAPSHOTS:  # it can't be built again, and a damaged result may be the one that names it
            return known.has_damage or any(folder.name in pin for each in subjects for pin in each.pins.values())
        if not (folder / LAST_USED).exists():
            return False
        if kind == ENVIRONMENTS:
            pins = {tuple(split_pins(each.pins)[0].values()) for each in subjects}
            return any(environment_name(each, folder / "bin/python") == folder.name for each in pins)
        if kind == BUILDS:
            return any(commit.startswith(folder.name.partition("-")[0]) for commit in _commits(subjects))
        # After a force-push, the mirror may be the only place that has the commit.
        mirror = Git(folder, repository=".")
        return any(commit_in(mirror, commit) for commit in _commits(subjects))

    @cached_property
    def _newest(self) -> set[str]:
        return set({origin.suite: origin.run for origin in self.history.origins if origin.trigger != "sweep"}.values())

    @cached_property
    def _subjects(self) -> _Subjects | None:
        """None if the store is down."""
        try:
            nights = [Background.of(self.ledger, self.history, run) for run in self._newest]
            in_use = self.runs.union(origin.run for each in nights for origin in each.references.values())
            held_to = (origin.run for each in nights for origin in each.held_to.values())
            every = in_use.union(held_to, self.ledger.references.values())
            origins = (each for each in self.history.origins if each.run in every)
            results = [self.store.intact_result(each.run, each.suite, each.attempt) for each in origins]
        except StoreError as error:
            log.warning("No cache is dropped, since the store can't say what is needed: %s", error)
            return None
        intact = [each for each in results if each]
        subjects = [each.subject for each in intact]
        return _Subjects([each.subject for each in intact if each.run in in_use], subjects, len(intact) < len(results))


def _commits(subjects: list[Subject]) -> set[str]:
    snapshots = (package.snapshot for each in subjects for package in each.packages.values())
    below = (each.below for each in snapshots if each and each.below)
    pins = [*below, *(pin for each in subjects for pin in each.pins.values())]
    of_packages = {git.ref for git in map(GitRequirement.parse, pins) if git}
    return of_packages | {ref for each in subjects if (ref := split_pins(each.pins)[1].get("ref"))}
