"""Runs the night's experiments, and writes the findings that follow from them."""

from collections.abc import Collection

from nightbench.experiments.shares import Share
from nightbench.experiments.tonight import run_experiments
from nightbench.findings.updating import update_findings
from nightbench.model.errors import NightbenchError
from nightbench.model.finding import Ledger
from nightbench.model.run import Run
from nightbench.settings.context import Context


def confirm(context: Context, run: Run, suites: Collection[str] | None = None) -> Ledger:
    """An experiment that fails says so, and goes on when this is tried again, or on the next night.

    `suites` are those that were measured on this worker; by default, all.
    """

    def update() -> Ledger:
        return update_findings(context.store, run, context.settings.analysis)

    run_experiments(context, run, suites, announce=update)
    return update()


def screen(context: Context, run: Run, suites: Collection[str], share: Share) -> None:
    """Run one worker's share of those suites' experiments. `confirm` then writes the findings, once for all."""
    if refusals := run_experiments(context, run, suites, share):
        raise NightbenchError(refusals[0])
