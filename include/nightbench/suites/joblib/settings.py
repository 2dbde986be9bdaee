"""The `[suites.joblib]` section, and each preset's defaults for it."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, PositiveInt

from nightbench.model.run import Preset
from nightbench.model.section import LocalPath
from nightbench.suites.contract import SubjectSettings

DatasetName = Literal[
    "object-array",
    "object-bytes",
    "array",
    "two-arrays",
    "dict-ints",
    "dict-strings",
    "dict-arrays",
    "list-ints",
    "list-strings",
    "list-arrays",
    "combo-ints",
    "combo-strings",
    "combo-arrays",
]
Compressor = Literal["zlib", "gzip", "bz2", "lzma", "xz", "lz4"]
MapMode = Literal["r", "r+", "w+", "c"]
Backend = Literal["loky", "threading", "multiprocessing"]
ParallelWorkload = Literal["tasks", "batched-tasks", "start", "large-array", "generator"]
Shape = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]


class JoblibSettings(SubjectSettings):
    datasets: tuple[DatasetName, ...] | None = None
    nifti: tuple[LocalPath, ...] = ()
    shape: Shape | None = None
    second_length: PositiveInt | None = None
    size: PositiveInt | None = None
    value_shape: Shape = (10, 10)
    compressors: tuple[Compressor, ...] | None = None
    levels: tuple[Annotated[int, Field(ge=0, le=9)], ...] = (0, 3)
    """0 stands for no compression, as it does for joblib."""
    mmap_modes: tuple[MapMode, ...] | None = None
    backends: tuple[Backend, ...] = get_args(Backend)
    parallel: tuple[ParallelWorkload, ...] | None = None
    workers: int = Field(default=2, ge=2, le=256)
    """`Parallel`'s `n_jobs`. With one, it would use no back end."""
    tasks: int | None = Field(default=None, ge=1, le=1_000_000)
    cached: tuple[DatasetName | Literal["numbers"], ...] | None = None
    """The arguments of a function that `Memory` caches."""
    hashed: tuple[DatasetName, ...] | None = None
    tries: PositiveInt | None = None
    folder: LocalPath | None = None
    """A folder on the disk to be measured."""
    profile: bool = True

    def under(self, preset: Preset) -> Self:
        """With everything that was left unset taken from the preset."""
        return self.model_copy(
            update={key: value for key, value in PRESETS[preset].items() if getattr(self, key) is None}
        )


_USUAL = tuple(name for name in get_args(DatasetName) if name not in ("combo-strings", "combo-arrays"))
_EVERY_WORKLOAD = {
    "parallel": get_args(ParallelWorkload),
    "cached": ("numbers", "array", "dict-strings"),
    "hashed": ("array", "object-array", "dict-strings", "list-arrays"),
}

PRESETS: dict[Preset, dict[str, object]] = {
    "smoke": {
        "datasets": ("object-array", "object-bytes", "array", "dict-strings", "list-arrays"),
        "shape": (1500, 1000),
        "second_length": 100_000,
        "size": 500,
        "compressors": ("zlib",),
        "mmap_modes": ("r",),
        "parallel": ("tasks", "start", "large-array", "generator"),
        "tasks": 300,
        "cached": ("numbers",),
        "hashed": ("list-arrays",),
        "tries": 3,
    },
    "nightly": {
        "datasets": _USUAL,
        "shape": (3000, 1000),
        "second_length": 300_000,
        "size": 5000,
        "compressors": ("zlib", "lz4"),
        "mmap_modes": ("r",),
        "tasks": 2000,
        "tries": 5,
        **_EVERY_WORKLOAD,
    },
    "full": {
        "datasets": _USUAL,
        "shape": (10_000, 10_000),
        "second_length": 10_000_000,
        "size": 10_000,
        "compressors": ("zlib",),
        "mmap_modes": ("r", "r+", "c"),
        "tasks": 20_000,
        "tries": 5,
        **_EVERY_WORKLOAD,
    },
}

EVERY_COMPRESSOR_ON = "dict-strings"
"""Unless `compressors` is set, every compressor is run on this small dataset. lzma takes minutes on a big array."""
