"""The line with which each task's log ends: what was measured, found or sent."""

from collections.abc import Mapping, Sequence

from nightbench.model.experiment import Experiment
from nightbench.model.finding import Ledger
from nightbench.model.result import Result
from nightbench.model.run import Run
from nightbench.model.summary import Receipt
from nightbench.model.units import count, quantity
from nightbench.report import wording


def begun(run: Run) -> str:
    return f"Opened run {run.id}, to measure {', '.join(run.suites)} with the {run.preset} preset."


def measured(result: Result) -> str:
    seconds = quantity((result.finished - result.started).total_seconds(), "s")
    benchmarks = count(len({each.benchmark for each in result.measurements}), "benchmark")
    labels = f" ({', '.join(result.labels)})" if result.labels else ""
    skipped = sum(not each.failed for each in result.omissions)
    parts = [f"Measured {count(len(result.measurements), 'series', 'series')} of {benchmarks}{labels} in {seconds}"]
    parts += [f"skipped {skipped}"] if skipped else []
    parts += [f"{result.suite} is {result.status}: {wording.one_line(result.reason or '', 500)}"] * (
        result.status != "ok"
    )
    return f"{'; '.join(parts)}."


def analysed(ledger: Ledger) -> str:
    judged = sum(
        each.same_code + each.cleared + each.bounded + each.changed + each.undecided + each.unchanged + each.history
        for each in ledger.coverage.values()
    )
    waiting = f"; {len(ledger.undecided):,} wait for an experiment" if ledger.undecided else ""
    return f"Judged {count(judged, 'series', 'series')}{waiting}. {_findings(ledger)}"


def confirmed(ledger: Ledger, experiments: Sequence[Experiment]) -> str:
    if not experiments:
        return f"No experiment ran. {_findings(ledger)}"
    cleared = sum(each.cleared for each in ledger.coverage.values())
    same = sum(each.same_code for each in ledger.coverage.values())
    return (
        f"Ran {count(len(experiments), 'experiment')}: {count(cleared, 'series', 'series')} cleared, "
        f"{f'{same:,} with no changed code, ' if same else ''}"
        f"{len(ledger.undecided):,} undecided and {len(ledger.dismissed):,} dismissed. {_findings(ledger)}"
    )


def notified(receipts: Mapping[str, Receipt], has_channels: bool, earlier: Mapping[str, Receipt] | None = None) -> str:
    """By channel: `receipts` are for what this try sent, and `earlier` for what other tries had."""
    sent = [
        f"“{each.subject}” went by {channel}"
        + (f" to {wording.some(list(each.recipients))}" if each.recipients else "")
        for channel, each in receipts.items()
    ]
    if sent:
        return f"{'; '.join(sent)}."
    if earlier:
        gone = [f"by {channel} on {each.time:%Y-%m-%d %H:%M} UTC" for channel, each in earlier.items()]
        return f"Nothing was sent: the message had gone {' and '.join(gone)}."
    return "Nothing was sent: " + ("there is no news." if has_channels else "`[notify]` names no recipient or webhook.")


def _findings(ledger: Ledger) -> str:
    news = [f"{wording.title(each)} ({each.label})" for each in ledger.findings if each.news]
    still_open = count(sum(each.is_open for each in ledger.findings), "finding")
    return f"News: {wording.some(news, 3, '; ')}. {still_open} open." if news else f"No news. {still_open} open."
