"""Stores what a night means for the findings."""

from collections.abc import Sequence

from nightbench.analysis.settings import AnalysisSettings
from nightbench.findings.evidence import gather
from nightbench.findings.grouping import GivenIds
from nightbench.findings.news import announcements
from nightbench.findings.references import Background
from nightbench.findings.replay import Replay, kept_ledger
from nightbench.model.finding import Ledger, NightEvidence
from nightbench.model.history import History
from nightbench.model.run import Run
from nightbench.store import keys
from nightbench.store.index import load_history
from nightbench.store.store import Store, stored_experiments


def _nights(history: History) -> list[str]:
    return sorted(set(history.runs) - history.filled_in)


def before_run(replay: Replay, history: History, run: str) -> Background:
    ledger = replay.before(replay.through([each for each in _nights(history) if each < run]), run)
    return Background.of(ledger, history, run)


def update_findings(store: Store, run: Run, policy: AnalysisSettings) -> Ledger:
    """Judge the run on the results and experiments so far. It can be repeated.

    If runs overlapped, or an old one was measured again, the later ones whose findings that changes are judged again.
    """
    replay, history = Replay(store), load_history(store)
    later = [each for each in _nights(history) if each > run.id]
    ledger = newest = _judged(replay, history, run, policy, later)
    for number, other in enumerate(later, 1):
        kept, evidence = kept_ledger(store, other), store.find_intact(keys.evidence(other), NightEvidence)
        if kept and evidence and kept == replay.after(replay.before(newest, other), evidence):
            newest = kept
        elif kept or evidence:
            newest = _judged(replay, history, store.run(other), policy, later[number:])
    return ledger


def _judged(replay: Replay, whole: History, run: Run, policy: AnalysisSettings, later: Sequence[str]) -> Ledger:
    store = replay.store
    background = before_run(replay, whole, run.id)
    before = background.ledger
    own = _ids(store, run.id)
    # A suite that failed may be measured again only after the next night has reported its slowdown.
    suites = {suite for its_run, suite in whole.blocks if its_run == run.id}
    next_runs = {next((each for each in later if (each, suite) in whole.blocks), "") for suite in suites} - {""}
    given = {series: key for each in sorted(next_runs, reverse=True) for series, key in _ids(store, each).items()} | own
    in_use = {each.about for each in replay.unapplied(before)}
    in_use |= (
        {each.finding for each in announcements(store)} - {each.id for each in before.findings} if given else set()
    )

    evidence = gather(background, run, stored_experiments(store, run.id), policy, GivenIds(given, in_use))
    ledger = replay.after(before, evidence)
    store.put(keys.evidence(run.id), evidence.but(ids=own | evidence.ids))
    store.put(keys.findings(run.id), ledger)
    return ledger


def _ids(store: Store, run: str) -> dict[str, str]:
    """The finding that each series was put in when the run was analysed, if it has been."""
    if evidence := store.find_intact(keys.evidence(run), NightEvidence):
        return evidence.ids
    ledger = kept_ledger(store, run) or Ledger()
    return {shift.series.id: each.id for each in ledger.findings if each.is_open or each.news for shift in each.shifts}
