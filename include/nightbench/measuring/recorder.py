"""Writes what a suite yields into its journal."""

import logging
from collections.abc import Generator, Iterator
from typing import assert_never

from nightbench.measuring.circumstances import LoadMeter, describe, frozen_subject
from nightbench.measuring.jobs import Bench
from nightbench.measuring.spool import Journal
from nightbench.model.document import digest
from nightbench.model.errors import NightbenchError
from nightbench.model.measurement import Measurement
from nightbench.model.profile import Profile, StoredProfile
from nightbench.model.result import Note, Omission, StoredArtifact, Table
from nightbench.model.run import Run
from nightbench.model.units import quantity
from nightbench.suites.contract import Answer, Artifact, Components, Draft, Event, Job, Remember, Turn
from nightbench.suites.rules import idle_rules

log = logging.getLogger(__name__)


class SuiteRecorder:
    def __init__(self, bench: Bench, job: Job, journal: Journal) -> None:
        self.bench, self.context, self.suite, self.job, self.journal = bench, bench.context, bench.suite, job, journal
        self.subject = job.environment.subject
        self.seen: set[str] = set()

    def record_all(self, run: Run) -> None:
        circumstances, load = describe(self.suite, run, self.job), LoadMeter()
        self.journal.describe(circumstances)
        if frozen := frozen_subject(self.suite):
            self._record(Note(text=f"{frozen}."))
        self.journal.add(subject=self.subject)
        self._drain(self.bench.measure(self.job))
        self.journal.describe(circumstances.but(load=load.cores()))
        if not run.only and (rules := self.suite.settings.rules):
            self.journal.add(warnings=tuple(idle_rules(self.suite.name, rules, self.journal.result.measurements)))
        if not run.only and self.bench.earlier:
            self.journal.add(warnings=tuple(self.bench.earlier.warnings(self.journal.result.measurements)))
        try:
            self._drain(self.suite.profile(self.job))
        except Exception as error:
            self._record(Note(text=f"The timings stand, but profiling failed: {self.context.explain(error)}"))

    def _drain(self, events: Iterator[Event]) -> None:
        try:
            for event in events:
                self._record(event)
        finally:
            if isinstance(events, Generator):
                events.close()

    def _record(self, event: Event) -> None:
        add = self.journal.add
        match event:
            case Measurement():
                self._measurement(event)
            case Draft():
                self._measurement(event.measurement, is_draft=True)
            case Omission():
                add(omissions=(event.but(reason=self.context.redact(event.reason)),))
            case Note():
                add(notes=(self.context.redact(event.text),))
            case Table():
                add(tables=(event,))
            case Artifact():
                self.journal.attach(event.file, event.content)
                add(artifacts=(StoredArtifact(file=event.file, title=event.title),))
            case Profile():
                file = f"profile-{digest(event.benchmark, event.process)}.folded"
                self.journal.attach(file, event.folded().encode())
                add(
                    profiles=(
                        StoredProfile(
                            **event.model_dump(exclude={"stacks", "stages"}), file=file, samples=event.samples
                        ),
                    )
                )
            case Components():
                self.subject = self.subject.but(components={**self.subject.components, **event.versions})
                add(subject=self.subject)
            case Remember():
                add(remembered={event.key: event.value})
            case Turn() | Answer():
                pass
            case _:
                assert_never(event)

    def _measurement(self, found: Measurement, is_draft: bool = False) -> None:
        if not self.job.selection.wants(found.benchmark):
            return
        found = self.bench.as_point(found)
        if found.identity in self.seen:
            raise NightbenchError(f"The suite gave the {found.metric.name} of {found.benchmark} twice")
        self.journal.add(measurements=(found,))
        if not is_draft:
            self.seen.add(found.identity)
            log.debug("%s %s: %s", found.benchmark, found.metric.name, quantity(found.value, found.metric.unit))
