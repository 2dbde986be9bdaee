"""Opens a location as a folder or a bucket."""

from pathlib import Path

from nightbench.model.errors import InputError
from nightbench.store.access import S3Access
from nightbench.store.folder import Folder
from nightbench.store.objects import Objects


def open_objects(location: str, access: S3Access | None = None) -> Objects:
    """The objects below a folder or an s3:// prefix."""
    if location.startswith("s3://"):
        from nightbench.store.s3 import Bucket

        return Bucket(location, access or S3Access())
    if "://" in location:
        raise InputError(f"{location} is neither a folder nor an s3:// address")
    return Folder(Path(location))
