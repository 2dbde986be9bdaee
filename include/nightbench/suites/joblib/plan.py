"""Which dumps and loads the settings call for: each dataset with each strategy, and the operations that suit it."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

from nightbench.model.document import Value
from nightbench.model.measurement import PEAK_MEMORY, TIME, Metric, Parameters
from nightbench.model.run import Preset
from nightbench.suites.contract import Selection
from nightbench.suites.joblib.settings import EVERY_COMPRESSOR_ON, Compressor, JoblibSettings

FILE_SIZE = Metric(name="file size", unit="B")

OPERATIONS: dict[str, tuple[Metric, ...]] = {
    "dump": (TIME, PEAK_MEMORY, FILE_SIZE),
    "dump-synced": (TIME,),
    "load": (TIME, PEAK_MEMORY),
    "load-cold": (TIME,),
    "load-touched": (TIME, PEAK_MEMORY),
    "load-touched-cold": (TIME,),
}


class Dataset(Value):
    name: str
    kind: str
    parameters: Parameters
    file: Path | None = None


class Strategy(Value):
    name: str
    operations: tuple[str, ...]
    compress: tuple[str, int] | None = None
    mmap_mode: str | None = None


class JoblibCase(Value):
    benchmark: str
    dataset: Dataset
    strategy: Strategy
    operation: str
    metrics: tuple[str, ...]


def plan(settings: JoblibSettings, preset: Preset, selection: Selection) -> list[JoblibCase]:
    filled = settings.under(preset)
    cases = {}
    for dataset in (*generated(filled, filled.datasets or ()), *_images(filled.nifti)):
        every = settings.compressors is None and dataset.name == EVERY_COMPRESSOR_ON
        for strategy in _strategies(filled, dataset, get_args(Compressor) if every else filled.compressors or ()):
            for operation in strategy.operations:
                name = f"{dataset.name}/{strategy.name}/{operation}"
                if metrics := tuple(each.name for each in OPERATIONS[operation] if selection.wants(name, each.name)):
                    cases[name] = JoblibCase(
                        benchmark=name, dataset=dataset, strategy=strategy, operation=operation, metrics=metrics
                    )
    return list(cases.values())


def generated(settings: JoblibSettings, names: Iterable[str]) -> Iterator[Dataset]:
    assert settings.shape
    assert settings.second_length
    assert settings.size
    array: Parameters = {"shape": _spelled(settings.shape)}
    arrays = array | {"second_length": settings.second_length}
    fixed: dict[str, Parameters] = {
        "object-array": {"size": 200_000},
        "object-bytes": {"size": 10_000, "item_bytes": 1000},
        "array": array,
        "two-arrays": arrays,
    }
    for name in names:
        if name in fixed:
            yield Dataset(name=name, kind=name, parameters=fixed[name])
            continue
        kind, _, values = name.partition("-")
        parameters: Parameters = {"size": settings.size, "values": values}
        if values == "arrays":
            parameters["value_shape"] = _spelled(settings.value_shape)
        yield Dataset(name=name, kind=kind, parameters=parameters | (arrays if kind == "combo" else {}))


def _spelled(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def _images(files: tuple[Path, ...]) -> Iterator[Dataset]:
    stems = {file: Path(file.name.removesuffix(".gz")).stem for file in files}
    for file, stem in stems.items():
        content = _content_digest(file)
        name = stem if list(stems.values()).count(stem) == 1 else f"{stem}-{content[:6]}"
        for order in "CF":
            parameters: Parameters = {"order": order, "content": content}
            yield Dataset(name=f"nifti-{name}-{order}", kind="nifti", parameters=parameters, file=file)


def _content_digest(file: Path) -> str:
    """A digest of the image, so that a changed file with the same name starts new series."""
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()[:12]
    except OSError:
        return "absent"  # the worker says what is wrong with it


def _strategies(settings: JoblibSettings, dataset: Dataset, compressors: tuple[str, ...]) -> Iterator[Strategy]:
    if 0 in settings.levels:
        yield Strategy(name="raw", operations=("dump", "dump-synced", "load", "load-cold"))
    for compressor in compressors:
        for level in filter(None, settings.levels):
            yield Strategy(
                name=f"{compressor}-{level}", operations=("dump", "load", "load-cold"), compress=(compressor, level)
            )
    if not dataset.kind.startswith("object"):  # joblib can't map an array of objects
        for mode in settings.mmap_modes or ():
            operations = ("load", "load-cold", "load-touched", "load-touched-cold")
            yield Strategy(name=f"mmap-{mode}", operations=operations, mmap_mode=mode)
