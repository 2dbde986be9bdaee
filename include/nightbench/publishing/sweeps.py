"""Keeps a sweep's page up to date."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from nightbench.model.errors import StoreError
from nightbench.model.run import AirflowRun
from nightbench.model.sweep import Sweep, SweepProgress, SweepRequest
from nightbench.publishing.site import write_files, write_list_of_sweeps
from nightbench.report.addresses import sweep_name
from nightbench.report.sweep_pages import sweep_page
from nightbench.settings.context import Context

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_PAGES = 2


@dataclass
class SweepReporter:
    """A DAG run has a copy of the page under a name of its own, which a later sweep of the same range leaves alone."""

    context: Context
    request: SweepRequest
    airflow: AirflowRun | None = None
    state: SweepProgress | Sweep | None = None
    _written: float | None = None

    def show(self, state: SweepProgress | Sweep) -> None:
        self.state, is_first = state, self._written is None
        if isinstance(state, Sweep) or time.monotonic() - (self._written or 0) >= _SECONDS_BETWEEN_PAGES:
            self._write()
        if is_first and isinstance(state, SweepProgress):
            write_list_of_sweeps(self.context.store)

    @contextmanager
    def showing_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            try:
                self._write(self.context.explain(error) if isinstance(error, Exception) else "It was interrupted.")
            except StoreError as trouble:
                log.debug("The sweep's page does not show its failure: %s", trouble)
            raise

    def _write(self, failure: str | None = None) -> None:
        sweep = self.state.sweep if isinstance(self.state, SweepProgress) else self.state
        names = [*([sweep.id] if sweep else []), *([sweep_name(self.airflow)] if self.airflow else [])]
        now, self._written = datetime.now(UTC), time.monotonic()
        write_files(self.context.store, [sweep_page(each, self.request, self.state, now, failure) for each in names])
