"""Options that several commands share."""

import getpass
from enum import StrEnum
from typing import Annotated

import typer

from nightbench.model.errors import InputError


class PresetName(StrEnum):
    smoke = "smoke"
    nightly = "nightly"
    full = "full"


PresetOption = Annotated[PresetName, typer.Option(help="How much to measure.")]
Only = Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Only benchmarks that match; it repeats.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Why = Annotated[str, typer.Option(help="The reason, for whoever reads the decision later.")]
Who = Annotated[str | None, typer.Option(help="Who decides; by default, your login name.")]


def decider(who: str | None) -> str:
    try:
        return who or getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def seconds(option: str, duration: str | None) -> float | None:
    from nightbench.model.section import parse_duration

    try:
        return None if duration is None else float(str(parse_duration(duration)))
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
