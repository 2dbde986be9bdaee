"""Keeps one comment on a pull request of GitHub up to date."""

import http.client
import json
import re
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from nightbench.model.errors import InputError
from nightbench.publishing.delivery import TIMEOUT, NotDelivered

LONGEST_COMMENT = 65_536
_PAGE, _MOST_PAGES = 100, 30
_CUT = "\n\n(This is cut short. The job's summary has all of it.)"


class TokenRefused(NotDelivered):
    """As that of a fork's pull request is, which may only read."""


@dataclass(frozen=True)
class PullRequest:
    issues: str
    """The address of its repository's issues in the API."""
    number: int
    token: str = field(repr=False)

    @classmethod
    def of(cls, number: int, environ: Mapping[str, str]) -> Self:
        """From the variables of GitHub Actions."""
        repository, token = environ.get("GITHUB_REPOSITORY", ""), environ.get("GITHUB_TOKEN", "").strip()
        api = environ.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository):
            raise InputError("Set GITHUB_REPOSITORY to the repository's owner/name")
        if not re.fullmatch(r"[!-~]+", token):
            raise InputError("Set GITHUB_TOKEN to a token that may write to pull requests")
        if not api.startswith(("https://", "http://")):
            raise InputError("GITHUB_API_URL must start with https://")
        return cls(f"{api}/repos/{repository}/issues", number, token)

    def comment(self, text: str, name: str) -> bool:
        """Write the comment of that name, and return whether it replaced one."""
        marker = f"<!-- nightbench: {name} -->\n"
        body = marker + text
        if len(body) > LONGEST_COMMENT:
            body = body[: LONGEST_COMMENT - len(_CUT)] + _CUT
        marked = [each for each in self._comments() if (each.get("body") or "").startswith(marker.rstrip())]
        own = next(filter(self._is_own, marked), None)
        if own:
            self._ask("PATCH", f"{self.issues}/comments/{int(own['id'])}", {"body": body})
        else:
            self._ask("POST", f"{self.issues}/{self.number}/comments", {"body": body})
        return bool(own)

    def _comments(self) -> Iterator[dict[str, Any]]:
        for page in range(1, _MOST_PAGES + 1):
            yield from (found := self._ask("GET", f"{self.issues}/{self.number}/comments?per_page={_PAGE}&page={page}"))
            if len(found) < _PAGE:
                return

    def _is_own(self, comment: Mapping[str, Any]) -> bool:
        """Anyone can copy the marker. A workflow's token writes as a bot, and may not ask who it is."""
        author = comment.get("user") or {}
        try:
            return bool(self._ask("GET", f"{self.issues.partition('/repos/')[0]}/user")["login"] == author.get("login"))
        except TokenRefused:
            return author.get("type") == "Bot"

    def _ask(self, method: str, address: str, content: object = None) -> Any:
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
        request = urllib.request.Request(
            address, json.dumps(content).encode() if content else None, headers, method=method
        )
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            kind = TokenRefused if error.code in (401, 403) else NotDelivered
            raise kind(f"GitHub answered {error.code} {error.reason} for pull request {self.number}") from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise NotDelivered(f"GitHub's API gave no answer that can be read: {error}") from None
