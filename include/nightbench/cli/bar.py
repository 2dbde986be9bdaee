"""The trace job's progress bar."""

import logging
import sys
from contextlib import AbstractContextManager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from nightbench.suites.trace.progress import shown_on

log = logging.getLogger(__name__)


def has_terminal() -> bool:
    return sys.stderr.isatty() and log.isEnabledFor(logging.INFO)


def bars_on_a_terminal() -> AbstractContextManager[None]:
    return shown_on(Bar if has_terminal() else None)


class Bar:
    """It appears when it is first shown, and stays on the screen once it is closed."""

    def __init__(self) -> None:
        self._drawn: Progress | None = None

    def show(self, share: float, text: str) -> None:
        if not self._drawn:
            columns = BarColumn(), TextColumn("{task.description}", markup=False)
            self._drawn = Progress(*columns, console=Console(stderr=True), refresh_per_second=2)
            self._drawn.add_task(text, total=1)
            self._drawn.start()
        self._drawn.update(self._drawn.task_ids[0], completed=share, description=text)

    def close(self) -> None:
        if self._drawn:
            self._drawn.stop()
