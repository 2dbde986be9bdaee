"""What the Overview and the list of nights say of each run, whether or not it has a report."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from nightbench.model.run import is_in_the_future, run_start
from nightbench.model.summary import Night
from nightbench.report.wording import UNDELIVERED

LONGEST_NIGHT = timedelta(hours=20)
"""A run that was killed leaves no word, so one without a report is taken to be running for this long."""


@dataclass(frozen=True)
class ListedNight:
    run: str
    state: str
    """Its verdict, or `UNDELIVERED` in place of ok; else excluded, running or missing."""
    report: Night | None
    failure: str | None
    """Why it has no report, if that is known."""

    @property
    def look(self) -> str:
        """The class that gives its state a colour and a sign."""
        return "failed" if self.state == UNDELIVERED else self.state


def listed_nights(
    nights: Sequence[Night], unreported: Sequence[str], excluded: Collection[str], failures: Mapping[str, str]
) -> list[ListedNight]:
    """Oldest first."""

    def state(run: str, night: Night | None) -> str:
        if run in excluded:
            return "excluded"
        if night:
            return UNDELIVERED if night.undelivered and night.verdict == "ok" else night.verdict
        if run in failures:
            return "failed"
        is_recent = datetime.now(UTC) - run_start(run) < LONGEST_NIGHT and not is_in_the_future(run)
        return "running" if is_recent else "missing"

    reports = {**dict.fromkeys(unreported), **{night.run: night for night in nights}}
    return [ListedNight(run, state(run, night), night, failures.get(run)) for run, night in sorted(reports.items())]
