"""A small Python project in git, whose `COST` says how slow it is."""

import subprocess

from tests.programs import require

PYPROJECT = """
[build-system]
requires = ["flit_core>=3.9,<4"]
build-backend = "flit_core.buildapi"
[project]
name = "{name}"
version = "1.0"
description = "For tests"
"""


class Repository:
    def __init__(self, parent, name="slowpoke"):
        self.name, self.folder = name, parent / name
        self.folder.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        command = [require("git"), "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, cost, builds=True):
        (self.folder / "pyproject.toml").write_text(PYPROJECT.format(name=self.name) if builds else "[broken")
        (self.folder / f"{self.name}.py").write_text(f"COST = {cost}\n")

    def commit(self, title, cost, builds=True):
        self.write(cost, builds)
        self.git("add", ".")
        self.git("commit", "--quiet", "--allow-empty", "--no-gpg-sign", "-m", title)
        return self.git("rev-parse", "HEAD")

    def at(self, commit):
        return f"git+{self.folder.as_uri()}@{commit}"
