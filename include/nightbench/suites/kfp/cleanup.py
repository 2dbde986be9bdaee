"""Deleting what this run made, and what killed runs left. Nothing here is timed, so calls may be tried again."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from nightbench.harness.locks import abandoned_folders, remove_folder
from nightbench.suites.kfp.faults import CallFailed
from nightbench.suites.kfp.ownership import Owner
from nightbench.suites.kfp.server import Server
from nightbench.suites.kfp.transport import Request

T = TypeVar("T")

RETRY_PAUSES = (0.2, 1.0)
SETTLING = 1.0
"""Seconds for a create that got no reply to land, if it is going to."""


@dataclass
class Created:
    """What the server is known to hold for this run."""

    pipelines: dict[str, list[str]] = field(default_factory=dict)
    """The ids of each one's versions."""
    unanswered: int = 0
    """Creates that may have made something whose id never came."""


def delete_leftovers(server: Server, owner: Owner, claims: Path) -> int:
    """Delete the leftovers of this deployment's earlier runs, and count them."""
    ended = {folder.name for folder in abandoned_folders(claims)}
    found = _with_retries(lambda: server.pipelines(owner.family))
    leftovers: dict[str, list[str]] = {key: [] for key, name in found.items() if owner.is_leftover(name, ended)}
    _remove_all(server, leftovers)
    for claim in ended:
        remove_folder(claims / claim)
    return len(leftovers)


def clean_up(server: Server, owner: Owner, ledger: Created) -> None:
    """Delete this run's pipelines: by id, which works even if lists time out, and then by name for unknown ids."""
    all_are_gone = not ledger.unanswered
    try:
        _remove_all(server, ledger.pipelines)
    except CallFailed as failure:
        if failure.status is None or failure.lasting:
            raise
        all_are_gone = False
    if ledger.unanswered:
        time.sleep(SETTLING)
    try:
        found = _with_retries(lambda: server.pipelines(owner.prefix))
    except CallFailed as failure:
        if all_are_gone and failure.timed_out:
            return
        raise
    _remove_all(server, {key: [] for key, name in found.items() if name.startswith(owner.prefix)})


def empty(server: Server, pipeline: str) -> None:
    """Delete a pipeline's versions. A 2.x server won't delete a pipeline that has any; only recent ones cascade."""
    for version in _with_retries(lambda: server.versions(pipeline)):
        delete(server, server.dialect.version("DELETE", pipeline, version))


def delete(server: Server, request: Request) -> None:
    try:
        _with_retries(lambda: server.transport.send(request))
    except CallFailed as failure:
        if failure.status != 404:
            raise


def _remove(server: Server, pipeline: str, known_versions: Iterable[str]) -> None:
    for version in known_versions:
        delete(server, server.dialect.version("DELETE", pipeline, version))
    try:
        delete(server, server.dialect.pipeline("DELETE", pipeline))
    except CallFailed as failure:
        if failure.status != 400:
            raise
        empty(server, pipeline)
        delete(server, server.dialect.pipeline("DELETE", pipeline))


def _remove_all(server: Server, pipelines: dict[str, list[str]]) -> None:
    """Delete each pipeline, going on past one that is refused. Stop at once if the server is unreachable."""
    refusals = []
    for pipeline, versions in pipelines.items():
        try:
            _remove(server, pipeline, versions)
        except CallFailed as failure:
            if failure.status is None or failure.lasting:
                raise
            server.check()
            refusals.append(failure)
    if refusals:
        raise refusals[0]


def _with_retries(call: Callable[[], T]) -> T:
    for pause in RETRY_PAUSES:
        try:
            return call()
        except CallFailed as failure:
            if failure.lasting or failure.status in (400, 404):
                raise
        time.sleep(pause)
    return call()
