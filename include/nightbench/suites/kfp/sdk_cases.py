"""Which benchmarks the KFP SDK has."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nightbench.suites.contract import Selection
from nightbench.suites.kfp.settings import KfpSettings

SDK_PREFIX = "sdk/"


@dataclass(frozen=True)
class SdkCase:
    kind: Literal["import", "compile", "client"]
    name: str = ""
    file: Path | None = None
    """The one that defines the pipeline `name`, if that is the team's own."""

    @property
    def benchmark(self) -> str:
        return SDK_PREFIX + "/".join(filter(None, [self.kind, self.file.stem if self.file else "", self.name]))

    @property
    def request(self) -> dict[str, object]:
        """As the worker takes it."""
        return {"benchmark": self.benchmark, "kind": self.kind, "name": self.name, "file": str(self.file or "")}


def own_pipeline(settings: KfpSettings) -> SdkCase | None:
    file, _, function = (settings.pipeline or "").rpartition(":")
    return SdkCase("compile", function, Path(file)) if file else None


def sdk_cases(settings: KfpSettings, selection: Selection) -> list[SdkCase]:
    every = [
        SdkCase("import"),
        *(SdkCase("compile", name) for name in ("small", "200-tasks", "nested")),
        *filter(None, [own_pipeline(settings)]),
        *(SdkCase("client", name) for name in (["get"] if settings.read_only else ["upload", "get", "delete"])),
    ]
    return [each for each in every if selection.wants(each.benchmark)] if settings.measures_the_sdk else []
