"""A small Python project in git, whose `COST` says how slow it is."""

import copy
import subprocess
import zipfile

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
    def __init__(self, parent, name="slowpoke", options=()):
        self.name, self.folder = name, parent / name
        self.folder.mkdir()
        self.git("init", "--quiet", "--initial-branch=main", *options)

    def clone(self, name, *options):
        other = copy.copy(self)
        other.folder = self.folder.parent / name
        self.git("clone", "--quiet", *options, self.folder.as_uri(), str(other.folder))
        return other

    @staticmethod
    def project(name):
        return PYPROJECT.format(name=name)

    def git(self, *arguments):
        command = [require("git"), "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, cost, builds=True):
        (self.folder / "pyproject.toml").write_text(self.project(self.name) if builds else "[broken")
        (self.folder / f"{self.name}.py").write_text(f"COST = {cost}\n")

    def commit(self, title, cost, builds=True, author="Test"):
        self.write(cost, builds)
        self.git("add", ".")
        self.git(
            "commit", "--quiet", "--allow-empty", "--no-gpg-sign", f"--author={author} <a@example.org>", "-m", title
        )
        return self.git("rev-parse", "HEAD")

    def at(self, commit):
        return f"git+{self.folder.as_uri()}@{commit}"


class CRepository(Repository):
    """A C program that sleeps for its cost in milliseconds, and fails if that is negative."""

    BUILD = "cc -o tool tool.c"

    def write(self, cost, builds=True):
        body = f"if ({cost} < 0) return 7; return usleep({cost} * 1000);" if builds else "no C"
        (self.folder / "tool.c").write_text(f"#include <unistd.h>\nint main(void) {{ {body} }}\n")


def wheel(folder, name, version, code, requires=()):
    """Adds a release to an index that is a folder, for UV_FIND_LINKS."""
    folder.mkdir(exist_ok=True)
    about = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}.py", code)
        needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
        archive.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{about}/RECORD", "")


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
