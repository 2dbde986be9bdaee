"""The web addresses of commits and of their files. There is none where it would be a guess."""

import re
from urllib.parse import quote

from nightbench.model.redaction import without_login

_PATH = r"(?P<path>[\w.-]+(?:/[\w.-]+)+)"
_OVER_HTTP = re.compile(rf"(?P<site>https?://(?P<host>[\w.-]+)(?::\d+)?)/{_PATH}")
_OVER_SSH = re.compile(
    rf"(?:(?:ssh|git)://(?:[^@/]+@)?(?P<host>[\w.-]+)(?::\d+)?/|(?:[^@/:]+@)?(?P<short>[\w.-]+):){_PATH}"
)
_PUBLIC = {"github.com": "commit", "gitlab.com": "-/commit", "codeberg.org": "commit", "bitbucket.org": "commits"}
_SELF_HOSTED = {"github": "commit", "gitlab": "-/commit"}
"""By the first word of a host's name."""
_FULL_NAME = re.compile(r"\w+\.(?!com\b|org\b)([a-z0-9-]+\.)+[a-z]{2,}")
"""An SSH host such as github.com-work, github.com.work or gitlab.work may be an alias in the user's settings."""


def commit_page(address: str) -> str | None:
    """The start of the address of each commit in the repository."""
    address = without_login(address).rstrip("/").removesuffix(".git")
    if found := _OVER_HTTP.fullmatch(address):
        host, site = found["host"].lower(), found["site"]
    elif found := _OVER_SSH.fullmatch(address):
        host = (found["host"] or found["short"]).lower()
        if host not in _PUBLIC and not _FULL_NAME.fullmatch(host):
            return None
        site = f"https://{host}"
    else:
        return None
    page = _PUBLIC.get(host) or _SELF_HOSTED.get(host.partition(".")[0])
    return f"{site}/{found['path']}/{page}/" if page else None


def line_page(address: str, commit: str, file: str, line: int) -> str | None:
    if not (start := commit_page(address)):
        return None
    site, kind = start.rstrip("/").rsplit("/", 1)
    view = "src" if kind == "commits" else "src/commit" if "//codeberg.org/" in site else "blob"
    return f"{site}/{view}/{commit}/{quote(file, errors='replace')}#{'lines-' if kind == 'commits' else 'L'}{line}"
