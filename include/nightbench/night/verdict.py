"""Whether a night is green."""

from nightbench.model.errors import REGRESSION, NightbenchError
from nightbench.model.summary import Summary
from nightbench.settings import Settings


def exit_code(summary: Summary, settings: Settings) -> int:
    """A regression that has been answered since no longer turns a cleared run red."""
    if summary.verdict == "failed":
        return NightbenchError.exit_code
    is_answered = summary.unanswered and all(each.id in summary.decided_since for each in summary.unanswered)
    return REGRESSION if summary.verdict == "regressed" and not is_answered and settings.fail_on_regression else 0
