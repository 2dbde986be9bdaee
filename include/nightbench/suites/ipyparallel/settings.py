"""The `[suites.ipyparallel]` section, and each preset's defaults for it."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, PositiveInt

from nightbench.model.run import Preset
from nightbench.suites.contract import SubjectSettings

View = Literal["load-balanced", "direct", "broadcast", "broadcast-coalescing"]
FanOut = Literal["empty-tasks", "large-data"]


class IpyparallelSettings(SubjectSettings):
    engines: PositiveInt = 2
    tasks: tuple[PositiveInt, ...] | None = None
    data_bytes: tuple[PositiveInt, ...] | None = None
    arguments: tuple[PositiveInt, ...] | None = None
    views: tuple[View, ...] | None = None
    fan_outs: tuple[FanOut, ...] | None = None
    """What each view sends to every engine."""
    engine_counts: tuple[Annotated[int, Field(ge=1, le=256)], ...] | None = None
    """The numbers of engines that each view is timed on. Those beyond `engines` are started when their turn comes."""
    tries: PositiveInt | None = None
    profile: bool = True

    def under(self, preset: Preset) -> Self:
        """With everything that was left unset taken from the preset."""
        unset = {key: value for key, value in PRESETS[preset].items() if getattr(self, key) is None}
        return self.model_copy(update=unset)


PRESETS: dict[Preset, dict[str, object]] = {
    "smoke": {
        "tasks": (10, 100),
        "data_bytes": (10, 10**4, 10**6),
        "arguments": (1, 15, 63),
        "views": ("load-balanced", "direct", "broadcast"),
        "fan_outs": ("empty-tasks",),
        "engine_counts": (1, 2),
        "tries": 3,
    },
    "nightly": {
        "tasks": (10, 100, 1000),
        "data_bytes": (10, 10**3, 10**5, 10**6, 10**7),
        "arguments": (1, 15, 63, 255),
        "views": get_args(View),
        "fan_outs": get_args(FanOut),
        "engine_counts": (1, 2, 4),
        "tries": 5,
    },
    "full": {
        "tasks": tuple(10**power for power in range(1, 5)),
        "data_bytes": tuple(10**power for power in range(1, 8)),
        "arguments": tuple(2**power - 1 for power in range(1, 9)),
        "views": get_args(View),
        "fan_outs": get_args(FanOut),
        "engine_counts": (1, 2, 4, 8, 16),
        "tries": 5,
    },
}
