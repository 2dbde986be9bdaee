"""Whether a night is green."""

from nightbench.model.errors import REGRESSION, NightbenchError
from nightbench.model.summary import Summary
from nightbench.settings import Settings


def exit_code(summary: Summary, settings: Settings) -> int:
    if summary.verdict == "failed":
        return NightbenchError.exit_code
    return REGRESSION if summary.verdict == "regressed" and settings.fail_on_regression else 0
