import pytest

from nightbench.store.locations import open_objects
from nightbench.store.store import Store


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    location = f"{request.getfixturevalue('s3').url}/nuit d'été" if request.param == "s3" else tmp_path / "nuit d'été"
    return Store(open_objects(str(location)))
