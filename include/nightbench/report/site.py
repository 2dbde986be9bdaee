"""The pages that span all nights. Paths are below reports/."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from nightbench.model.finding import Finding, Ledger
from nightbench.model.history import History
from nightbench.model.run import is_in_the_future
from nightbench.model.summary import Night, Summary
from nightbench.report.history_chart import HistoryChart, history_chart
from nightbench.report.night_rows import listed_nights
from nightbench.report.site_data import File as File
from nightbench.report.templating import render
from nightbench.report.trends import trends

_SMALL_CHART_POINTS = 60
_NIGHTS_IN_THE_STRIP = 60

NightRow = tuple[str, Night | None]


def page(path: str, template: str, **values: object) -> File:
    return path, render(template, root="../" * path.count("/"), **values).encode()


def small_charts(findings: Iterable[Finding], history: History) -> dict[str, HistoryChart]:
    """By finding: the recent history of its worst series."""
    tracks = {each.id: history.tracks.get(each.worst.series.id) for each in findings}
    return {key: history_chart(track.newest(_SMALL_CHART_POINTS)) for key, track in tracks.items() if track}


def index_page(
    nights: Sequence[Night],
    unreported: Sequence[str],
    ledger: Ledger,
    history: History,
    summary: Summary | None = None,
    failures: Mapping[str, str] | None = None,
) -> File:
    """The front page. `summary` is that of the latest night, and `failures` say why runs have no report."""
    rows = listed_nights(nights, unreported, ledger.excluded, failures or {})
    past = [each for each in reversed(rows) if not is_in_the_future(each.run)]
    latest = next((each for each in past if each.state != "running"), None)
    recent, still_open = rows[-_NIGHTS_IN_THE_STRIP:], _open(ledger)
    return page(
        "index.html",
        "front.html",
        latest=latest,
        last_counted=next((each for each in past if each.report and each.state != "excluded"), None),
        running=past[0] if past and past[0].state == "running" else None,
        summary=summary if summary and latest and summary.run == latest.run else None,
        recent=recent,
        tally=Counter((each.state, each.look) for each in recent),
        ledger=ledger,
        still_open=still_open,
        tracks=history.tracks,
        trends=trends(history),
    )


def nights_page(
    nights: Sequence[Night], unreported: Sequence[str], ledger: Ledger, failures: Mapping[str, str] | None = None
) -> File:
    rows = listed_nights(nights, unreported, ledger.excluded, failures or {})
    return page("nights.html", "nights.html", rows=rows[::-1])


def findings_page(ledger: Ledger, history: History, *, triage: bool = False) -> File:
    values = {"ledger": ledger, "still_open": _open(ledger), "tracks": history.tracks, "triage": triage}
    return page("findings.html", "findings.html", **values)


def finding_frame(*, triage: bool = False) -> File:
    return page("finding.html", "finding.html", triage=triage)


def script_pages() -> Iterator[File]:
    """The pages that a script fills from the data files."""
    yield page("series/index.html", "explorer.html")
    yield page("changes.html", "changes.html")
    yield page("compare.html", "compare.html")
    yield finding_frame()


def _open(ledger: Ledger) -> list[Finding]:
    """Those that need an answer come first."""
    order = ("confirmed", "suspected", "acknowledged", "muted")
    return sorted((each for each in ledger.findings if each.is_open), key=lambda each: order.index(each.state))
