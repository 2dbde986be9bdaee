"""Output for people. Progress goes to standard error, so that standard output can be piped."""

import logging
import re
import sys
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"[-−+±<]?[\d–]")


def plain(text: str) -> str:
    """A server's error body or a benchmark's name must not steer the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


class _Progress(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return plain(("Warning: " if record.levelno >= logging.WARNING else "") + super().format(record))


def show_progress(verbose: bool) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Progress())
    logger = logging.getLogger("nightbench")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)


def say(text: str = "") -> None:
    print(plain(text), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = list(rows)
    table = Table(
        title=Text(plain(title)) if title else None, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False
    )
    for index, name in enumerate(columns):
        numeric = all(_NUMERIC.match(row[index]) for row in body if row[index])
        table.add_column(Text(plain(name)), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*(Text(plain(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 240).print(table)
