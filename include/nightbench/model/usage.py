"""What the trace job found for one cluster. Every amount is an exact integer."""

from typing import Literal

from pydantic import AwareDatetime

from nightbench.model.document import Document, Value
from nightbench.model.measurement import Label

Engine = Literal["duckdb", "spark"]
Edition = Literal["2011", "2019"]
Resource = Literal["cpu", "ram"]
Attribution = Literal["by_last_ending", "by_attempt_ending"]

RESOURCES: tuple[Resource, ...] = ("cpu", "ram")
ATTRIBUTIONS: tuple[Attribution, ...] = ("by_last_ending", "by_attempt_ending")
ENDINGS = {"4": "EVICT", "5": "FAIL", "6": "FINISH", "7": "KILL", "8": "LOST", "None": "no ending"}
"""By their codes in the 2019 trace, as the keys spell them."""
WASTED = ("4", "5", "7", "8")
"""An attempt that ended so did not finish its work."""
TIERS = ("free", "best-effort batch", "mid", "other", "production", "unknown")

MICROS_AN_HOUR = 3_600_000_000
UNITS = "normalised request (1 is the largest machine) times microseconds; requested, not consumed"


class Amounts(Value):
    by_last_ending: dict[str, int]
    """Keys such as `cpu-6`: all of a task's time, under the last ending that it had."""
    by_attempt_ending: dict[str, int]
    """Each interval, under the ending that came next."""
    running_micros: dict[Attribution, dict[str, int]]
    tasks: dict[str, int]
    """By last ending."""

    def amount(self, attribution: Attribution, resource: Resource, ending: str) -> int:
        totals = self.by_last_ending if attribution == "by_last_ending" else self.by_attempt_ending
        return totals.get(f"{resource}-{ending}", 0)

    def total(self, resource: Resource) -> int:
        return sum(self.amount("by_last_ending", resource, ending) for ending in ENDINGS)

    def share(self, attribution: Attribution, resource: Resource, *endings: str) -> float | None:
        total = self.total(resource)
        return sum(self.amount(attribution, resource, ending) for ending in endings) / total if total else None

    def waste(self, resource: Resource) -> float | None:
        return self.share("by_attempt_ending", resource, *WASTED)


class Window(Value):
    start_micros: int
    end_micros: int
    end_given: bool


class Quality(Value):
    """Counts that tell how far the totals can be trusted. docs/suites/trace.md explains each."""

    rows: int
    kept_rows: int
    alloc_rows: int
    incomplete_rows: int
    bad_rows: dict[str, int]
    rows_without_request: int
    intervals: int
    histories_without_start: int
    simultaneous_endings: int
    lost_endings: int
    never_ended: int
    drifted_updates: int
    missing_shards: int


class Input(Value):
    locations: tuple[str, ...]
    edition: Edition
    files: int
    size: int
    fingerprint: str
    """Of the files, the definition and the options: the same fingerprint gives the same totals."""


class Usage(Document, Amounts):
    cluster: str
    label: Label | None = None
    partial: bool
    warnings: tuple[str, ...]
    units: str = UNITS
    window: Window
    by_tier: dict[str, Amounts]
    quality: Quality
    input: Input
    definition: int
    engine: Engine
    computed: AwareDatetime

    @property
    def totals(self) -> dict[str, object]:
        """What must not depend on the engine, the order of the rows or their sharding."""
        return self.model_dump(include={*Amounts.model_fields, "by_tier", "window"})


class ClusterFailure(Document):
    """Why a cluster's latest backfill gave no result."""

    cluster: str
    reason: str
