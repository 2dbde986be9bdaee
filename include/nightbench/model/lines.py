"""The changed code that lies where a slowdown's time or memory grew."""

from nightbench.model.document import Value
from nightbench.model.profile import ProfileUnit


class ChangedLines(Value):
    """One changed function."""

    file: str
    """From the root of its repository or, for a release, of the installed packages."""
    function: str
    line: int
    """The head's first changed line among those shown."""
    diff: str
    """Unified, and cut to a few lines."""
    link: str | None = None
    base: float
    head: float
    """Spent in it and in all that it calls, in one call of the benchmark."""
    unit: ProfileUnit = "s"
    is_nearest: bool = True
    """False if it only shares a path with a changed function that is nearer to the growth."""
