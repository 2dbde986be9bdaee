import pytest

from tests.experiments.scripted import Scripted


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    monkeypatch.setattr("nightbench.report.night_pages.suite_plots", lambda _: ())  # a third of each night's time
    monkeypatch.setattr("nightbench.suites.command.suite.CommandSuite.profile", lambda *_: iter(()))  # it has no Python
    return Scripted(tmp_path)
