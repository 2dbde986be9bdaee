"""What `compare` measures when it is given no suite: the benchmarks of the repository that it is run in."""

import logging
import os
from pathlib import Path

from nightbench.harness.clones import Clone
from nightbench.harness.subjects import local_path
from nightbench.model.errors import InputError
from nightbench.operations.discovery import discover
from nightbench.operations.discovery.writing import with_paths
from nightbench.settings import Settings, load_settings
from nightbench.settings.loading import PREFIX, with_suite
from nightbench.suites.project import ProjectSettings

log = logging.getLogger(__name__)


def suite_here(folder: Path) -> tuple[Settings, str]:
    """The settings' own suite for this repository if they have one, and otherwise one that is found in it."""
    settings, top = load_settings(), Clone(folder).top
    own = [name for name in settings.enabled if top and "." not in name and _repository(settings, name) == top]
    if len(own) > 1:
        raise InputError(f"{settings.file} has several suites of this repository: name one of {', '.join(own)}")
    if own:
        log.info("Comparing the suite %s of %s", own[0], settings.file)
        return settings, own[0]
    found, *others = discover(folder)
    if others:
        listed = "".join(f"  {each.name}: {each.description}\n" for each in (found, *others))
        raise InputError(
            f"There are several kinds of benchmarks here:\n{listed}`nightbench init --for .` writes them as settings. "
            f"Then name one: `nightbench compare {found.name} --base-ref HEAD --head-ref WORKTREE`"
        )
    log.info("Found %s", found.description)
    if not settings.file and not os.environ.get(f"{PREFIX}HOME"):  # the usual home would lie in the repository
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        settings = settings.model_copy(update={"home": cache / "nightbench" / "home"})
    return with_suite(settings, found.name, with_paths(found.table)), found.name


def _repository(settings: Settings, suite: str) -> str | None:
    """The top of the local clone that `--base-ref` would look in."""
    if not isinstance(section := settings.suites[suite], ProjectSettings):
        return None
    lines = [section.repo] if section.repo else section.subject if isinstance(section.subject, tuple) else ()
    return next((top for path in map(local_path, lines) if path and (top := Clone(path).top)), None)
