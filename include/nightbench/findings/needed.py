"""Which runs, and which of a worker's cached folders, the references and the open findings still need."""

import logging
from functools import cached_property
from pathlib import Path

from nightbench.findings.references import Background
from nightbench.findings.replay import current_ledger
from nightbench.harness.caches import BUILDS, ENVIRONMENTS, LAST_USED, REPOSITORIES, SNAPSHOTS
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
        kind, subjects = folder.parent.name, self._subjects
        if subjects is None:
            return True
        if kind == SNAPSHOTS:  # it can't be built again, and a damaged result may be the one that names it
            return any(not each or any(folder.name in pin for pin in each.pins.values()) for each in subjects)
        if not (folder / LAST_USED).exists():
            return False
        if kind == ENVIRONMENTS:
            pins = {tuple(split_pins(each.pins)[0].values()) for each in subjects if each}
            return any(environment_name(each, folder / "bin/python") == folder.name for each in pins)
        if kind == BUILDS:
            return any(commit.startswith(folder.name.partition("-")[0]) for commit in self._commits)
        # After a force-push, the mirror may be the only place that has the commit.
        mirror = Git(folder).with_settings(("safe.bareRepository", "all"))
        return kind == REPOSITORIES and any(commit_in(mirror, commit) for commit in self._commits)

    @cached_property
    def _newest(self) -> set[str]:
        return set({origin.suite: origin.run for origin in self.history.origins if origin.trigger != "sweep"}.values())

    @cached_property
    def _subjects(self) -> list[Subject | None] | None:
        """None for a result that is damaged, and in place of the list if the store is down."""
        try:
            references = (Background.of(self.ledger, self.history, run).references.values() for run in self._newest)
            runs = (
                self.runs | {origin.run for each in references for origin in each} | {*self.ledger.references.values()}
            )
            results = [
                self.store.intact_result(o.run, o.suite, o.attempt) for o in self.history.origins if o.run in runs
            ]
        except StoreError as error:
            log.warning("No cache is dropped, since the store can't say what is needed: %s", error)
            return None
        return [each.subject if each else None for each in results]

    @cached_property
    def _commits(self) -> set[str]:
        subjects = [each for each in self._subjects or () if each]
        snapshots = (package.snapshot for each in subjects for package in each.packages.values())
        below = (each.below for each in snapshots if each and each.below)
        pins = [*below, *(pin for each in subjects for pin in each.pins.values())]
        of_packages = {git.ref for git in map(GitRequirement.parse, pins) if git}
        return of_packages | {ref for each in subjects if (ref := split_pins(each.pins)[1].get("ref"))}
