"""A sweep's page, while it runs and after it has ended, and the list of sweeps."""

from collections.abc import Iterable
from datetime import datetime

from nightbench.model.document import digest
from nightbench.model.sweep import Sweep, SweepProgress, SweepRequest
from nightbench.report.addresses import sweep_address
from nightbench.report.site import page
from nightbench.report.site_data import File
from nightbench.report.sweep import notes_on, outcome


def sweep_page(
    name: str, request: SweepRequest, state: SweepProgress | Sweep | None, now: datetime, failure: str | None = None
) -> File:
    """Without a `state`, the sweep has yet to list its revisions."""
    progress = state if isinstance(state, SweepProgress) else None
    sweep = state.sweep if isinstance(state, SweepProgress) else state
    is_finished = bool(sweep and sweep.finished and not failure)
    return page(
        sweep_address(name),
        "sweep.html",
        request=request,
        sweep=sweep,
        progress=progress,
        failure=failure,
        is_finished=is_finished,
        outcome=outcome(sweep) if sweep else "",
        notes=list(notes_on(sweep)) if sweep else [],
        now=now,
        stamp=digest(now),
    )


def sweeps_page(sweeps: Iterable[Sweep]) -> File:
    newest_first = sorted(sweeps, key=lambda each: each.started, reverse=True)
    return page(sweep_address("index"), "sweeps.html", sweeps=newest_first, outcome=outcome)
