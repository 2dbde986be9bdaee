"""Reads from the store all that the list of steps is made of."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from operator import attrgetter

from nightbench.findings.replay import kept_ledger
from nightbench.model.document import digest
from nightbench.model.finding import Ledger, NightEvidence
from nightbench.model.history import History
from nightbench.model.step import NightSteps, StepArchive
from nightbench.steps.nights import announced_steps, established_steps, has_steps, traced_steps
from nightbench.store import keys
from nightbench.store.store import Store, stored_experiments

_READERS = 8
_NEWEST_NIGHTS = 3
"""These are always read, since one may have been analysed again and not reported."""


def steps_of_the_nights(store: Store, history: History, since: str | None) -> dict[str, NightSteps]:
    """By night. Those from `since` on are read afresh: the analysis of one night can change the later ones."""
    held = (store.find_intact(keys.STEPS, StepArchive) or StepArchive()).nights
    by_run = groupby((each for each in history.origins if each.is_night), attrgetter("run"))
    tries = {run: digest([(each.suite, each.attempt) for each in origins]) for run, origins in by_run}
    changed = [run for run, its in tries.items() if run in held and held[run].tries != its]
    first = min([*changed, *list(tries)[-_NEWEST_NIGHTS:], *([] if since is None else [since])], default="")
    wanted = [run for run in tries if run >= first or run not in held]
    with ThreadPoolExecutor(_READERS) as pool:
        read = dict(zip(wanted, pool.map(partial(_read, store, history, tries), wanted), strict=True))
    nights = {run: read.get(run) or held[run] for run in tries}
    if nights != held:
        store.put(keys.STEPS, StepArchive(nights=nights))
    return nights


def _read(store: Store, history: History, tries: dict[str, str], run: str) -> NightSteps:
    if not (evidence := store.find_intact(keys.evidence(run), NightEvidence)):
        return NightSteps(tries=tries[run], steps=tuple(announced_steps(kept_ledger(store, run) or Ledger())))
    night = NightSteps(tries=tries[run], traced=tuple(traced_steps(evidence)))
    if not has_steps(evidence):
        return night
    ledger, experiments = kept_ledger(store, run) or Ledger(), stored_experiments(store, run)
    return night.but(steps=tuple(established_steps(evidence, ledger, experiments, history)))
