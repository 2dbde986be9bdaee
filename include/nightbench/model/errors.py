"""Errors whose message is meant for the user: each names its cause and, where there is one, the remedy."""

REGRESSION = 3
"""The exit code for a regression, which is no error."""


class NightbenchError(Exception):
    """Something failed."""

    exit_code = 1


class InputError(NightbenchError):
    """Bad usage, settings or input."""

    exit_code = 2


class StoreError(NightbenchError):
    """The store could not be read or written."""


class NotStored(StoreError):
    """The store has no object under this key."""


class Damaged(StoreError):
    """A stored object is not what its key promises."""


class NewerFormat(StoreError):
    """A stored document was written by a later nightbench."""


class TimedOut(NightbenchError):
    """The time allowed ran out."""


class Caveat(NightbenchError):
    """A night will run, but not as well as it could."""


def explain(error: BaseException) -> str:
    """The cause of any error, fit for a report."""
    if isinstance(error, NightbenchError):
        return str(error)
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
