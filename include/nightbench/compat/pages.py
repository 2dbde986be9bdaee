"""Released functions that drew a page for each series. The explorer shows them all now."""

from collections.abc import Callable, Iterable, Iterator

from nightbench.model.finding import Ledger
from nightbench.model.history import Floats, History
from nightbench.report.site import File, page


def series_path(series: str) -> str:
    return f"series/{series}.html"


def series_index(history: History, ledger: Ledger) -> File:
    return page("series/index.html", "explorer.html")


def series_pages(
    wanted: Iterable[str], history: History, ledger: Ledger, detect: Callable[[Floats], list[int]]
) -> Iterator[File]:
    """The site's script takes a reader of such a page to the explorer."""
    for key in wanted:
        yield page(series_path(key), "notice.html", title=history.series[key].title, text="It is in the explorer.")
