"""The packages in a built environment: where each came from, and which were compiled on this machine."""

import json
from collections.abc import Mapping
from importlib.metadata import Distribution, distributions
from pathlib import Path

from nightbench.harness.commits import GitRequirement
from nightbench.model.redaction import without_login

_ORIGIN = "direct_url.json"


def _packages(environment: Path) -> list[Distribution]:
    return list(distributions(path=list(map(str, environment.glob("lib/*/site-packages")))))


def _is_compiled_here(package: Distribution) -> bool:
    """An index takes only portable wheels, whose platform is such as manylinux_2_28_x86_64."""
    return "-linux_" in (package.read_text("WHEEL") or "")


def compiled_releases(environment: Path) -> list[str]:
    """The pins of the packages that an index gave as source."""
    from_an_index = (each for each in _packages(environment) if not each.read_text(_ORIGIN))
    return [f"{each.name}=={each.version}" for each in from_an_index if _is_compiled_here(each)]


def built_files(environment: Path) -> list[Path]:
    """The files of the packages that did not come ready-made from an index, without the installer's own records."""
    built = (each for each in _packages(environment) if each.read_text(_ORIGIN) or _is_compiled_here(each))
    files = (file for package in built for file in package.files or ())
    return [Path(file.locate()) for file in files if ".dist-info" not in str(file) and file.suffix != ".pyc"]


def record_origins(environment: Path, pins: Mapping[str, str]) -> None:
    """Record the pin that each of these local addresses stood for, as the installer would have (PEP 610)."""
    for file in environment.glob(f"lib/*/site-packages/*.dist-info/{_ORIGIN}"):
        if not (pin := pins.get(json.loads(file.read_text())["url"].rstrip("/"))):
            continue
        origin: dict[str, object] = {"url": pin.rpartition(" @ ")[2], "archive_info": {}}
        if git := GitRequirement.parse(without_login(pin)):
            origin = {"url": git.address, "vcs_info": {"vcs": "git", "commit_id": git.ref}}
            origin |= {"subdirectory": git.subdirectory} if git.subdirectory else {}
        file.unlink()  # it may be a link into uv's cache
        file.write_text(json.dumps(origin))
