"""Tells whether an earlier try's work can be used: it must be whole, and made by the same code."""

from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path

from isal.isal_zlib import crc32

from nightbench.harness.locks import remove_folder
from nightbench.model.document import digest

_LIBRARIES = ("duckdb", "numpy", "pyarrow", "pyspark")


def code_version(package: Path) -> str:
    """A digest of the job's Python and SQL, and of the versions of the libraries that compute for it."""
    sources = sorted(path for pattern in ("[!.]*.py", "[!.]*.sql") for path in package.rglob(pattern))
    versions = [each.version for name in _LIBRARIES for each in distributions(name=name)]
    return digest([path.read_text(encoding="utf-8") for path in sources], versions)


CODE = code_version(Path(__file__).parent)
"""Goes into the names of kept work. It is taken on import, since an upgrade may replace the files of a running job."""


def seal(path: Path) -> None:
    """Mark a file or a folder as complete, with a checksum beside it. spark/app.py writes the same for its own."""
    _seal_of(path).write_bytes(_checksum(path))


def is_intact(path: Path) -> bool:
    """Whether it is as it was when it was sealed. This reads all of it."""
    try:
        return _seal_of(path).read_bytes() == _checksum(path)
    except OSError:
        return False


def keep_sealed(stage: Path, paths: Iterable[Path]) -> None:
    """Delete all but these and their seals."""
    keep_only(stage, {each.name for path in paths for each in (path, _seal_of(path))})


def keep_only(stage: Path, names: set[str]) -> None:
    """Delete everything else in the folder: unfinished and damaged files, and those of other input or other code."""
    for path in stage.iterdir():
        if path.name not in names:
            remove_folder(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def _seal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.seal")


def _checksum(path: Path) -> bytes:
    checksum = 0
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        checksum = crc32(file.relative_to(path.parent).as_posix().encode(), checksum)
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                checksum = crc32(block, checksum)
    return b"crc32 %010d" % checksum
