"""Keeps a sweep's plan, and all that it has measured, in the store."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property

from nightbench.experiments.compare import measured_settings
from nightbench.harness.testbed import describe_testbed
from nightbench.model.document import digest
from nightbench.model.sweep import DatedRevision, PairRecord, RevisionRecord, Stint, Sweep, SweepRequest
from nightbench.settings.context import Context
from nightbench.store import keys


class SweepRecords:
    """Sweeps share their records if they measure the same work on the same testbed."""

    def __init__(self, context: Context, request: SweepRequest) -> None:
        self.store, self.request = context.store, request
        suite = context.settings.suite(request.suite)
        self.testbed = describe_testbed(context.settings.testbed_of(suite.name))
        self.scope = request.preset if suite.scales_with_preset else "any"
        # Neither a secret nor a rule changes the work.
        work = {key: value for key, value in measured_settings(suite)[1].items() if key not in ("env", "rules")}
        parts = {key: value for key, value in suite.settings.parts().items() if key != "ref"}
        setup = digest(suite.name, self.testbed.name, self.scope, work, parts)
        self._folder, self.key = keys.sweep_records(setup), keys.sweep(digest(setup, request.model_dump()))
        self._revisions: dict[str, RevisionRecord | None] = {}
        self.since = datetime.min.replace(tzinfo=UTC)
        """What was measured before this does not count."""

    def unfinished(self) -> Sweep | None:
        found = self.store.find_intact(self.key, Sweep)
        return found if found and not found.finished else None

    def keep(self, sweep: Sweep) -> None:
        self.store.put(self.key, sweep)

    def has(self, revision: DatedRevision) -> bool:
        return self._key(revision) in self._listed

    def revision(self, revision: DatedRevision) -> RevisionRecord | None:
        if revision.key not in self._revisions:
            found = self.store.find_intact(self._key(revision), RevisionRecord) if self.has(revision) else None
            self._revisions[revision.key] = found
        return self._revisions[revision.key]

    def keep_revision(self, revision: DatedRevision, record: RevisionRecord) -> None:
        record = record.but(stints=tuple(each for each in record.stints if not self._is_replaced(each)))
        self.store.put(self._key(revision), record)
        self._revisions[revision.key] = record

    def stints(self, revision: DatedRevision, stage: str) -> Sequence[Stint]:
        """Those of this stage that cover the benchmarks asked for, oldest first."""
        record, only = self.revision(revision), set(self.request.only)
        found: dict[tuple[str, ...], list[Stint]] = {}
        for each in record.stints if record else ():
            if each.stage == stage and each.started >= self.since and (not each.only or set() < only <= set(each.only)):
                found.setdefault(each.only, []).append(each)
        return max(found.values(), key=len, default=[])

    def pair(self, before: DatedRevision, after: DatedRevision) -> PairRecord:
        found = self.store.find_intact(self._key(before, after), PairRecord)
        return found if found and found.started >= self.since else PairRecord(started=datetime.now(UTC))

    def keep_pair(self, before: DatedRevision, after: DatedRevision, record: PairRecord) -> None:
        self.store.put(self._key(before, after), record)

    def _is_replaced(self, stint: Stint) -> bool:
        return stint.started < self.since and (not self.request.only or stint.only == self.request.only)

    def _key(self, *revisions: DatedRevision) -> str:
        return f"{self._folder}{'-'.join(digest(each.key) for each in revisions)}.json"

    @cached_property
    def _listed(self) -> set[str]:
        return {entry.key for entry in self.store.objects.entries(self._folder)}
