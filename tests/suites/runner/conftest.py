import textwrap
from pathlib import Path

import pytest

from nightbench.measuring.trying import try_suite
from nightbench.model.measurement import Measurement
from nightbench.settings.context import Context
from tests.readers.samples import save
from tests.repository import Repository


class Library(Repository):
    """A package beside its benchmarks. They log to a file through `log` in the package."""

    def __init__(self, parent):
        super().__init__(parent, "mylib")
        self.log_file = parent / "log"
        self.log_file.touch()
        self.add({"pyproject.toml": self.project("mylib")})
        self.write("")

    def add(self, files):
        for name, text in files.items():
            save(self.folder / name, textwrap.dedent(text))

    def write(self, cost, builds=True):
        """`cost` is the package's code."""
        log = f"def log(*words):\n    with open({str(self.log_file)!r}, 'a') as file: print(*words, file=file)\n"
        self.add({"mylib/__init__.py": log + textwrap.dedent(cost)})

    def declare(self, runner, more="", subject='subject = ["./mylib"]\ncwd = "mylib"'):
        Path("nightbench.toml").write_text(f'[suites.lib]\n{subject}\nrunner = "{runner}"\npass_env = []\n{more}\n')

    def measure(self, *only):
        """The measurements and the omissions, by benchmark."""
        events = list(try_suite(Context.open(), "lib", "smoke", only))
        measured = {each.benchmark: each for each in events if isinstance(each, Measurement)}
        return measured, {each.benchmark: each for each in events if not isinstance(each, Measurement)}

    @property
    def logged(self):
        return self.log_file.read_text().splitlines()


@pytest.fixture
def library(tmp_path, shared_environments):
    return Library(tmp_path)
