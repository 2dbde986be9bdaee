"""The Overview and the list of nights, from what the store holds."""

from nightbench.model.finding import Finding, Ledger, Shift
from nightbench.model.history import History
from nightbench.model.run import Run
from nightbench.model.summary import Night, Summary
from nightbench.report import site
from nightbench.report.site_data import File
from nightbench.store import keys
from nightbench.store.store import Store


def overview_files(
    store: Store, whole: History, ledger: Ledger, nights: list[Night], latest: Summary | None = None
) -> list[File]:
    """`whole` still has the excluded nights, and `latest` is the summary of the latest night."""
    unreported = sorted(set(store.run_ids()) - whole.filled_in - {night.run for night in nights})
    records = (store.find_intact(keys.run_record(run), Run) for run in unreported)
    failures = {each.id: each.failure for each in records if each and each.failure}
    history, latest = whole.without(ledger.excluded), latest or store.find_intact(keys.LATEST, Summary)
    ledger = ledger.but(findings=tuple(_without_excluded_values(each, whole, history) for each in ledger.findings))
    return [
        site.nights_page(nights, unreported, ledger, failures),
        site.index_page(nights, unreported, ledger, history, latest, failures),
    ]


def _without_excluded_values(finding: Finding, whole: History, history: History) -> Finding:
    """A shift's latest value stays that of an excluded night until the series is measured again."""

    def counted(shift: Shift) -> Shift:
        every, kept = whole.tracks.get(shift.series.id), history.tracks.get(shift.series.id)
        if not (every and kept) or every.origin(-1).run == kept.origin(-1).run or shift.latest != every.values[-1]:
            return shift
        is_after = kept.origin(-1).run >= shift.first_run
        return shift.but(latest=float(kept.values[-1]) if is_after else shift.level)

    return finding.but(shifts=tuple(map(counted, finding.shifts))) if finding.is_open else finding
