"""The stores beside this file are what released versions wrote. For a new format, add another."""

from pathlib import Path

import pytest

from nightbench.model.document import digest


def checksum(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return digest({path.relative_to(folder).as_posix(): path.read_bytes().hex() for path in files})


@pytest.mark.parametrize(
    ("name", "released"),
    [("format-1", "2e53ffd0a5ec"), ("format-2", "54ec18753a60"), ("format-2-sweep", "40c215a41f9e")],
)
def test_a_released_store_never_changes(name, released):
    assert checksum(Path(__file__).with_name(name)) == released
