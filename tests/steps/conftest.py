import pytest

from tests.browser import open_page
from tests.steps.project import DatedProject


@pytest.fixture
def project(tmp_path, monkeypatch):
    return DatedProject(tmp_path, monkeypatch)


@pytest.fixture
def page():
    with open_page() as (opened, errors):
        yield opened
    assert errors == []
