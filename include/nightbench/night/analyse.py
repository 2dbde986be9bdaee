"""Brings the history and the findings up to date with one run."""

import logging
from dataclasses import dataclass
from typing import Self

from nightbench.analysis.findings import advance
from nightbench.model.errors import Damaged
from nightbench.model.experiment import Experiment
from nightbench.model.finding import Ledger
from nightbench.model.run import Run, run_start
from nightbench.night.context import Context
from nightbench.night.spool import deliver_spooled
from nightbench.night.triage import stored_ledger, with_decisions
from nightbench.store import keys
from nightbench.store.history import History
from nightbench.store.index import load_history
from nightbench.store.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Past:
    """What a run is judged against."""

    history: History
    """Up to and including the run, without the excluded ones."""
    ledger: Ledger
    """From before the run, with every decision so far."""

    @classmethod
    def of(cls, store: Store, run: Run) -> Self:
        history = load_history(store).until(run.id)
        nights = sorted(set(history.runs) - history.imported_runs - {run.id})
        ledger = with_decisions(store, stored_ledger(store, nights), run_start(run.id).date())
        return cls(history.without(ledger.excluded), ledger)


def stored_experiments(store: Store, run: str) -> list[Experiment]:
    found = []
    for entry in store.objects.entries(keys.experiments_folder(run)):
        try:
            found.append(store.get(entry.key, Experiment))
        except Damaged as error:
            log.warning("%s; its suspects count as unchecked", error)
    return found


def analyse(context: Context, run: Run, past: Past | None = None) -> Ledger:
    """It can be repeated: the findings are worked out anew from the night before, with the experiments so far."""
    store = context.store
    if past is None:
        deliver_spooled(context)
        past = Past.of(store, run)
    experiments = stored_experiments(store, run.id)
    ledger = advance(past.ledger, past.history, run, experiments, context.settings.analysis.minimum_effect)
    ledger = with_decisions(store, ledger, run_start(run.id).date())
    store.put(keys.findings(run.id), ledger)
    return ledger
