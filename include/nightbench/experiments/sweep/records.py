"""Keeps a sweep's plan, and all that it has measured, in the store."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property

from nightbench.harness.testbed import describe_testbed
from nightbench.measuring.parts import as_parts, measured_settings, stored_parts
from nightbench.model.document import digest
from nightbench.model.rounds import Builds, LoggedRound, rounds_of
from nightbench.model.subject import Subject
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
        parts = {key: value for key, value in suite.settings.parts().items() if not key.startswith(("ref", "env."))}
        setup = digest(suite.name, self.testbed.name, self.scope, work, parts)
        self.id = digest(setup, request.model_dump())
        self._folder, self.key = keys.sweep_records(setup), keys.sweep(self.id)
        self.rounds_folder, self._parts = (
            f"{self._folder}rounds/",
            Subject(parts=as_parts(stored_parts(context, suite))),
        )
        self._revisions: dict[str, RevisionRecord | None] = {}
        self.since = datetime.min.replace(tzinfo=UTC)
        """What was measured before this does not count."""

    def unfinished(self) -> Sweep | None:
        found = self.store.find_intact(self.key, Sweep)
        return found.but(id=self.id) if found and not found.finished else None

    def keep(self, sweep: Sweep) -> None:
        self.store.put(self.key, sweep)

    def has(self, revision: DatedRevision) -> bool:
        return self._key(revision) in self._listed

    def revision(self, revision: DatedRevision) -> RevisionRecord | None:
        if revision.key not in self._revisions:
            found = self.store.find_intact(self._key(revision), RevisionRecord) if self.has(revision) else None
            self._revisions[revision.key] = found and self._with_today_s_env(found)
        return self._revisions[revision.key]

    def keep_revision(self, revision: DatedRevision, record: RevisionRecord) -> None:
        record = record.but(stints=tuple(each for each in record.stints if not self._is_replaced(each)))
        self.store.put(self._key(revision), record)
        self._revisions[revision.key] = record
        self._listed.add(self._key(revision))

    def stints(self, revision: DatedRevision, stage: str) -> Sequence[Stint]:
        """Those of this stage that cover the benchmarks asked for, oldest first."""
        record, only = self.revision(revision), set(self.request.only)
        found: dict[tuple[str, ...], list[Stint]] = {}
        for each in record.stints if record else ():
            if each.stage == stage and each.started >= self.since and (not each.only or set() < only <= set(each.only)):
                found.setdefault(each.only, []).append(each)
        return max(found.values(), key=len, default=[])

    def earlier_rounds(self, before: DatedRevision, after: DatedRevision) -> list[LoggedRound]:
        """The paired rounds of two revisions that an earlier format holds."""
        key = self._key(before, after)
        found = self.store.find_intact(key, PairRecord) if key in self._listed else None
        if not found or found.started < self.since or any(self._is_recent(each) for each in (before, after)):
            return []
        held = [(case, [*filter(None, pairs)]) for case, pairs in found.values]
        return rounds_of(held, found.started, Builds(id="unrecorded"), found.disagreement)

    def _is_recent(self, revision: DatedRevision) -> bool:
        return (record := self.revision(revision)) is not None and record.format >= 3

    def _with_today_s_env(self, record: RevisionRecord) -> RevisionRecord | None:
        """None if it was measured with another. An earlier format does not say, and is taken to have had today's."""
        if record.format < 3:
            return record.but(subject=record.subject.with_unrecorded_parts_of(self._parts))
        old, new = (
            {n: pin for n, pin in each.pins.items() if n.startswith("env.")} for each in (record.subject, self._parts)
        )
        return record if old == new else None

    def _is_replaced(self, stint: Stint) -> bool:
        return stint.started < self.since and (not self.request.only or stint.only == self.request.only)

    def _key(self, *revisions: DatedRevision) -> str:
        return f"{self._folder}{'-'.join(digest(each.key) for each in revisions)}.json"

    @cached_property
    def _listed(self) -> set[str]:
        return {entry.key for entry in self.store.objects.entries(self._folder)}
