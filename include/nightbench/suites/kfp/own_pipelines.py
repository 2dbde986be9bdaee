"""Lets a run make pipelines on a server, under names of its own, and deletes them afterwards."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nightbench.harness.locks import claimed_folder
from nightbench.model.document import digest
from nightbench.model.errors import NightbenchError, explain
from nightbench.model.result import Note
from nightbench.model.units import count
from nightbench.suites.contract import Job
from nightbench.suites.kfp import cleanup, ownership
from nightbench.suites.kfp.faults import CallFailed
from nightbench.suites.kfp.measured_server import MeasuredServer
from nightbench.suites.kfp.server import Server

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OwnPipelines:
    prefix: str
    """Each one's name must be this and a number."""
    created: cleanup.Created
    notes: list[Note]
    """On what earlier runs had left."""


def place_of(measured: MeasuredServer, job: Job) -> str:
    """Names the pipelines that one run can see. The API version is left out: both show the same ones."""
    endpoint = measured.target.label or measured.access.endpoint
    return digest((endpoint, measured.server.dialect.namespace, job.deployment))


@contextmanager
def own_pipelines(measured: MeasuredServer, job: Job) -> Iterator[OwnPipelines]:
    """First deletes what killed runs left, and at the end what the block made, however it ends."""
    # Claims are kept in the home folder, because they must outlast the workspace of a killed run.
    server, claims = measured.server, job.workspace.home / "kfp" / place_of(measured, job)
    with claimed_folder(claims) as claim:
        expiry = int(time.time() + job.deadline.remaining + ownership.MARGIN)
        owner, created = ownership.Owner(job.deployment, claim.name, expiry), cleanup.Created()
        notes = list(_delete_leftovers(server, owner, claims))
        try:
            yield OwnPipelines(owner.prefix, created, notes)
        except BaseException as error:
            if (left := _clean_up(server, owner, created)) and isinstance(error, Exception):
                raise NightbenchError(f"{explain(error)}. {left}") from None
            raise
        if left := _clean_up(server, owner, created):
            raise NightbenchError(left)


def _delete_leftovers(server: Server, owner: ownership.Owner, claims: Path) -> Iterator[Note]:
    try:
        if deleted := cleanup.delete_leftovers(server, owner, claims):
            yield Note(text=f"Deleted {count(deleted, 'pipeline')} that an earlier run had left on the server.")
    except CallFailed as failure:
        yield Note(text=f"What earlier runs may have left on the server could not be deleted: {failure}")


def _clean_up(server: Server, owner: ownership.Owner, created: cleanup.Created) -> str | None:
    """Delete this run's pipelines. Return a message for the user if some may be left."""

    def attempt() -> str | None:
        try:
            cleanup.clean_up(server, owner, created)
        except NightbenchError as failure:
            left = f"Pipelines named {owner.prefix}* may be left until the next run deletes them: {failure}"
            log.warning(left)
            return left
        return None

    try:
        return attempt()
    except KeyboardInterrupt:
        log.warning("Deleting this run's pipelines first; interrupt again to leave them to the next run")
        attempt()
        raise
