"""What a correct reply looks like."""

from typing import Any

from nightbench.suites.kfp.dialects import NOT_COUNTED, PAGE_SIZE, Dialect, Resource
from nightbench.suites.kfp.server import listed
from nightbench.suites.kfp.transport import Check


def echoes(key: str, value: str) -> Check:
    return lambda reply: reply.get(key) == value


def lists(kind: str, key: str, at_least: int) -> Check:
    return lambda reply: len(listed(reply, kind, key)) >= (1 if reply.get("next_page_token") else at_least)


def is_page_of(resource: Resource) -> Check:
    """It has as many rows as its count promises. An empty table gives `{}`."""

    def check(reply: dict[str, Any]) -> bool:
        total = reply.get("total_size", 0)
        return isinstance(total, int) and len(listed(reply, resource.kind, resource.key)) == min(total, PAGE_SIZE)

    return check


def is_uncounted_page_of(resource: Resource) -> Check:
    """It is full if another page follows. If the server counted all the same, it is checked against that count."""

    def check(reply: dict[str, Any]) -> bool:
        if reply.get("total_size") != NOT_COUNTED:
            return bool(is_page_of(resource)(reply))
        rows = len(listed(reply, resource.kind, resource.key))
        return rows == PAGE_SIZE if reply.get("next_page_token") else rows <= PAGE_SIZE

    return check


def is_run(dialect: Dialect, key: str) -> Check:
    return lambda reply: isinstance(run := dialect.run_in(reply), dict) and run.get(dialect.runs.key) == key
