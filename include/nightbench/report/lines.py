"""The words around a slowdown's changed lines."""

from nightbench.model.experiment import ProfilePair
from nightbench.model.lines import ChangedLines
from nightbench.model.profile import grown_frames
from nightbench.model.units import quantity

IN_A_MESSAGE = 3
"""How many functions a mail or a comment shows."""


def lead(lines: ChangedLines) -> str:
    return "Changed:" if lines.is_nearest else "Also changed on its path:"


def place(lines: ChangedLines) -> str:
    return f"{lines.file}:{lines.line}"


def growth(lines: ChangedLines) -> str:
    return f"{quantity(lines.base, lines.unit)} → {quantity(lines.head, lines.unit)} with its callees"


def heading(lines: ChangedLines) -> str:
    return f"{lead(lines)} {lines.function} in {' '.join(place(lines).split())}, {growth(lines)}"


def what_it_lacks(pair: ProfilePair) -> str | None:
    """A sentence, if the profiles lead to no changed lines."""
    if pair.lines or pair.head.stages:
        return None
    if not grown_frames(pair.base, pair.head):
        return "The profile shows nothing: no frame grew by more than sampling explains."
    if pair.lines is None:
        return "There are no lines to show: no frame of the profile has its source in the subject."
    what = "memory" if pair.head.unit == "B" else "time"
    return f"No changed function lies where the {what} grew, as far as the profile and the subject's source show."
