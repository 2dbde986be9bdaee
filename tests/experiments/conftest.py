import pytest

from tests.experiments.files import FileRepository
from tests.experiments.scripted import Scripted


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    monkeypatch.setattr("nightbench.report.night_pages.suite_plots", lambda _: ())  # a third of each night's time
    monkeypatch.setattr("nightbench.suites.command.suite.CommandSuite.profile", lambda *_: iter(()))  # it has no Python
    return Scripted(tmp_path)


@pytest.fixture
def files(tmp_path, cli):
    return FileRepository(tmp_path, cli)
