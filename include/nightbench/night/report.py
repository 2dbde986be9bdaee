"""Writes a night's report and the site around it, from the store alone. It never measures or sends."""

import logging
from collections.abc import Collection, Iterator

from nightbench.findings.news import with_untold_news
from nightbench.findings.replay import kept_ledger
from nightbench.findings.screened import without_loose_clearings
from nightbench.findings.updating import update_findings
from nightbench.measuring.spool import deliver_spooled
from nightbench.model.errors import InputError, NewerFormat
from nightbench.model.finding import Ledger
from nightbench.model.history import History
from nightbench.model.result import Results
from nightbench.model.run import Run, is_in_the_future
from nightbench.model.summary import Summary
from nightbench.publishing.as_reported import own_triage, without_decisions
from nightbench.publishing.site import write_site
from nightbench.report.summary import summarise
from nightbench.settings.context import Context
from nightbench.store import keys
from nightbench.store.index import load_history
from nightbench.store.store import Store, stored_experiments

log = logging.getLogger(__name__)


def write_report(context: Context, run: Run, *, every_series: bool = False) -> Summary:
    """With `every_series`, the pages of findings that closed long ago are drawn again too."""
    from nightbench.publishing.night import publish_night  # it loads matplotlib

    if run.never_began:
        raise InputError(f"The run {run.id} measured nothing, so it can have no report. {run.failure}")
    store = context.store
    log.info("Writing the report")
    deliver_spooled(context)
    whole, results = load_history(store), store.results(run.id)
    present, problems = _findings(context, run, results)
    earlier, triage = store.find_intact(keys.summary(run.id), Summary), own_triage(present)
    counted = earlier.decisions if earlier else tuple(sorted(triage))
    ledger = without_decisions(store, whole, present, triage.difference(counted))
    states = {each.id: each.state for each in ledger.findings}
    since = {each.id: each.state for each in present.findings if each.state != states.get(each.id, each.state)}
    if context.settings.notify.has_channels or context.settings.owners:
        # News that no earlier message carried is announced now.
        ledger = ledger.but(findings=tuple(with_untold_news(store, ledger.findings, run.id, keep_own=True)))
    history = whole.until(run.id).without(set(ledger.excluded) - {run.id})
    notes = list(_notes(store, run, whole, ledger.excluded))
    experiments = stored_experiments(store, run.id)
    ledger = without_loose_clearings(ledger, experiments, whole, context.settings.analysis.minimum_effect)
    summary = summarise(run, results, history, ledger, problems, notes, experiments)
    summary = summary.but(decisions=counted, decided_since=since, undelivered=earlier and earlier.undelivered)

    publish_night(context, summary, results, history)
    write_site(store, whole, summary, None if every_series else whole.measured_in(run.id))
    return summary


def _findings(context: Context, run: Run, results: Results) -> tuple[Ledger, list[str]]:
    """The run's findings, analysed now if a result came after the analysis. If that fails, return the problem."""
    ledger, tries = kept_ledger(context.store, run.id), {name: each.attempt for name, each in results.counted.items()}
    try:
        if not ledger or not (tries.items() <= ledger.analysed.items() or run.id in ledger.excluded):
            ledger = update_findings(context.store, run, context.settings.analysis)
    except NewerFormat:
        raise
    except Exception as error:
        log.debug("The analysis failed", exc_info=True)
        return Ledger(), [f"The analysis failed, so nothing was compared with earlier nights: {context.explain(error)}"]
    return ledger, []


def _notes(store: Store, run: Run, history: History, excluded: Collection[str]) -> Iterator[str]:
    nights = set(store.run_ids()) - history.filled_in
    before = max((other for other in nights if other < run.id), default=None)
    if before and not any(store.objects.entries(keys.report(before, ""))):
        record = store.find_intact(keys.run_record(before), Run)
        why = (record and record.failure) or "It was stopped, or is still running."
        yield f"The run before this one, {before}, has no report. {why}"
    for other in sorted(filter(is_in_the_future, nights - set(excluded))):
        yield f"The run {other} is dated in the future: check the workers' clocks, then `nightbench exclude {other}`."
