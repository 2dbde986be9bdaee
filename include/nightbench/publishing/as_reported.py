"""A night's findings without the triage that followed its report, so that a report written again says the same."""

from nightbench.findings.decisions import apply_decisions
from nightbench.findings.folding import apply_evidence
from nightbench.findings.replay import Replay
from nightbench.findings.updating import before_run
from nightbench.model.finding import Ledger, NightEvidence
from nightbench.model.history import History
from nightbench.model.run import run_start
from nightbench.store import keys
from nightbench.store.store import Store


def own_triage(ledger: Ledger) -> set[str]:
    """The ids of the decisions about its findings that were made after its night was first analysed."""
    decisions = (each for finding in ledger.findings for each in finding.decisions)
    return {each.id for each in decisions if each.after == ledger.run and each.action not in ("exclude", "include")}


def without_decisions(store: Store, history: History, ledger: Ledger, dropped: set[str]) -> Ledger:
    """The ledger as if those of its `own_triage` had not been made."""
    if not dropped or not (evidence := store.find_intact(keys.evidence(ledger.run), NightEvidence)):
        return ledger
    replay = Replay(store)
    found = apply_evidence(before_run(replay, history, ledger.run).ledger, evidence)
    kept = [each for each in replay.unapplied(found) if each.id in ledger.applied and each.id not in dropped]
    return apply_decisions(found, kept, run_start(ledger.run).date())
