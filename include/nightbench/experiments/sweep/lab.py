"""Builds and measures a sweep's revisions, one small piece of work at a time."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from nightbench.experiments.logbook import Logbook
from nightbench.experiments.pairing import Pairing
from nightbench.experiments.pairs import BenchPair, rebuilt
from nightbench.experiments.sweep.records import SweepRecords
from nightbench.experiments.sweep.subjects import built_at, of_its_day
from nightbench.harness.deadline import Deadline, enforced
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.model.errors import NightbenchError, StoreError
from nightbench.model.measurement import Measurement
from nightbench.model.result import Omission
from nightbench.model.sweep import DatedRevision, RevisionRecord, Stint, Sweep, SweepProgress
from nightbench.suites.contract import Components, Selection

log = logging.getLogger(__name__)

SURVEY, FINAL = "survey", "final"
"""The stages of interleaved rounds. The second is needed only if narrowing adds revisions."""
_NO_BUDGET = 10 * 365 * 86400
"""Seconds. Only the suite's timeout ends a side of a sweep's round."""


class BatchOver(Exception):
    """The batch's time is up. All that it measured is stored."""


@dataclass
class SweepLab:
    bench: Bench
    records: SweepRecords
    sweep: Sweep
    batch: Deadline
    logbook: Logbook = field(default_factory=Logbook)
    watch: Callable[[SweepProgress], None] = lambda _: None
    _has_worked: bool = False
    _built: dict[str, BuiltSubject] = field(default_factory=dict)

    def is_skipped(self, revision: DatedRevision) -> bool:
        return revision.key in self.sweep.skipped

    def start_work(self) -> None:
        """Every batch does some work, however short it is."""
        if self._has_worked and not self.batch.remaining:
            raise BatchOver
        self._has_worked = True

    def tell(self, doing: str) -> None:
        """Say what it does now, in the log and to whoever watches."""
        log.info("%s", doing)
        spread = map(self.sweep.revisions.__getitem__, self.sweep.spread)
        measured = frozenset(each.key for each in spread if self.records.stints(each, SURVEY))
        self.watch(SweepProgress(sweep=self.sweep, doing=doing, measured=measured))

    def measure(self, revision: DatedRevision, stage: str, selection: Selection) -> None:
        """Add a stint to the revision's record, or skip the revision if its first gives nothing."""
        with self._skipping(revision):
            if record := self.records.revision(revision):
                stint = self._stint(self._rebuilt(revision, record), stage, selection)[1]
            else:
                record, stint = self._first_stint(revision, stage, selection)
            if not stint.measurements and not self.records.stints(revision, stage):
                globs = ", ".join(self.sweep.request.only)
                nothing = f"No benchmark matches {globs}" if globs else "It measured nothing"
                raise NightbenchError(stint.omissions[0].reason if stint.omissions else nothing)
            self.records.keep_revision(revision, record.but(stints=(*record.stints, stint)))

    def pairing(self, before: DatedRevision, after: DatedRevision) -> Pairing:
        """Of two revisions that have been measured, with the rounds that they have had."""
        records = [self.records.revision(each) for each in (before, after)]
        assert records[0]
        assert records[1]
        makers = [partial(self._rebuilt, before, records[0]), partial(self._rebuilt, after, records[1])]
        bench = replace(self.bench, deadline=Deadline(_NO_BUDGET))
        pair = BenchPair(bench, makers, self.sweep.started, book=self.logbook.footprints)
        rounds = self.logbook.of(records[0].subject.pins, records[1].subject.pins)
        for each in () if rounds.rounds else self.records.earlier_rounds(before, after):
            rounds.add(each)
        return Pairing(pair, rounds, retries=self.sweep.started)

    def skip(self, revision: DatedRevision, reason: str) -> None:
        log.warning("Skipping %s: %s", revision.name, reason)
        self.sweep = self.sweep.but(skipped={**self.sweep.skipped, revision.key: reason})
        self.records.keep(self.sweep)

    def _first_stint(self, revision: DatedRevision, stage: str, selection: Selection) -> tuple[RevisionRecord, Stint]:
        """With today's dependencies, as a night would have. If they will not do, with those of the revision's day."""
        tries: list[tuple[BuiltSubject, RevisionRecord, Stint]] = []
        errors = []
        for is_old in (False, True) if self.bench.subjects.configured or not revision.commit else (False,):
            try:
                bench = replace(self.bench, deadline=self._deadline())
                with enforced(bench.deadline):
                    built = built_at(of_its_day(bench, revision) if is_old else bench, revision)
            except NightbenchError as error:
                errors.append(error)
                continue
            if tries and tries[0][0].environment.subject.pins == built.environment.subject.pins:
                break
            record, stint = self._stint(built, stage, selection)
            tries.append((built, record.but(of_its_day=is_old), stint))
            if not any(each.failed for each in stint.omissions):
                break
        if not tries:
            raise errors[0]
        built, record, stint = max(tries, key=lambda each: len(each[2].measurements))
        self._hold(revision, built)
        return record, stint

    def _rebuilt(self, revision: DatedRevision, record: RevisionRecord) -> BuiltSubject:
        if revision.key not in self._built:
            bench = replace(self.bench, deadline=self._deadline())
            with enforced(bench.deadline):
                self._hold(
                    revision, rebuilt(of_its_day(bench, revision) if record.of_its_day else bench, record.subject)
                )
        return self._built[revision.key]

    def _hold(self, revision: DatedRevision, built: BuiltSubject) -> None:
        """Only the last is held, so that the caches may drop the others."""
        self._built = {revision.key: built}

    def _stint(self, built: BuiltSubject, stage: str, selection: Selection) -> tuple[RevisionRecord, Stint]:
        bench, subject = replace(built.bench, deadline=self._deadline()), built.environment.subject
        started, clock = datetime.now(UTC), time.monotonic()
        measured: list[Measurement] = []
        omitted: list[Omission] = []
        try:
            job = bench.job(built.environment, selection=selection, brief=True)
            if not bench.suite.has_subject(job):
                raise NightbenchError("What the suite measures is not in its subject, so it has no past to sweep")
            with enforced(bench.deadline), closing(bench.measure(job)) as events:
                for event in events:
                    if isinstance(event, Measurement):
                        measured.append(event)
                    elif isinstance(event, Omission):
                        omitted.append(event.but(reason=bench.context.redact(event.reason)))
                    elif isinstance(event, Components):
                        subject = subject.but(components={**subject.components, **event.versions})
        except Exception as error:
            omitted.append(Omission(benchmark=bench.suite.name, reason=bench.context.explain(error), failed=True))
        only = self.sweep.request.only
        return RevisionRecord(subject=subject), Stint(
            stage=stage,
            only=only,
            started=started,
            seconds=time.monotonic() - clock,
            measurements=tuple(each for each in measured if Selection(globs=only).wants(each.benchmark)),
            omissions=tuple(omitted),
        )

    def _deadline(self) -> Deadline:
        return Deadline(self.bench.suite.settings.timeout)

    @contextmanager
    def _skipping(self, revision: DatedRevision) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except NightbenchError as error:
            self.skip(revision, self.bench.context.explain(error))
