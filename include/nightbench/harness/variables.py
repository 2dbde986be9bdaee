"""The environment variables that a child process inherits."""

import os
from collections.abc import Collection

from nightbench.model.credentials import without_secrets

REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NAMESPACE",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
"""git gives these to its hooks, and they point any git at the hook's repository, whatever folder it runs in.

`git rev-parse --local-env-vars` also lists GIT_CONFIG_COUNT and GIT_CONFIG_PARAMETERS. Those stay, as they do when git
enters a submodule: they carry logins, and can't select a repository.
"""


def inherited(pass_env: Collection[str]) -> dict[str, str]:
    """This process's variables, without those that select a repository. Secret ones must match a glob in `pass_env`."""
    kept = without_secrets(os.environ, pass_env)
    dropped = set(REPOSITORY_VARIABLES)
    if any(name.startswith(("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")) for name in os.environ.keys() - kept.keys()):
        dropped.add("GIT_CONFIG_COUNT")  # git refuses to start if a setting that it counts is missing
    return {name: value for name, value in kept.items() if name not in dropped}
