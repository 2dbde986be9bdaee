import pytest

from tests.steps.project import DatedProject


@pytest.fixture
def project(tmp_path, monkeypatch):
    return DatedProject(tmp_path, monkeypatch)
