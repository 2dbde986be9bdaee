"""Builds the jobs that suites are given, for the night's measuring and for experiments alike."""

import re
import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from nightbench.harness.caches import WillNotBuild
from nightbench.harness.deadline import Deadline, graceful_termination
from nightbench.harness.environment import Environment
from nightbench.harness.eviction import CacheLimit
from nightbench.harness.locks import host_lock
from nightbench.harness.processes import Workspace, workspace
from nightbench.harness.repositories import CHECKOUT, Mirror
from nightbench.harness.subjects import Subjects
from nightbench.measuring.continuing import EarlierSeries
from nightbench.measuring.parts import as_parts, real_value, stored_parts
from nightbench.model.document import digest
from nightbench.model.measurement import Measurement
from nightbench.model.run import Preset
from nightbench.model.subject import Package, Subject, setting_pin, split_pins
from nightbench.settings.changing import with_changes
from nightbench.settings.context import Context
from nightbench.suites.contract import Draft, Event, Job, SubjectSettings, Suite
from nightbench.suites.rules import ruled


@dataclass(frozen=True)
class Bench:
    """Makes the jobs of one suite, for any subject."""

    context: Context
    suite: Suite[Any]
    preset: Preset
    workspace: Workspace
    deadline: Deadline
    deployment: str = "local"
    subject: Sequence[str] | Path | None = None
    """Instead of the one in the settings."""
    memory: Mapping[str, str] = field(default_factory=dict)
    as_of: datetime | None = None
    """The date whose packages a subject is built from. By default, today."""
    one_sample: bool = False
    not_before: datetime | None = None
    """What was built earlier is built afresh."""
    newest: Callable[[], Environment] | None = None
    """See `Job.newest`."""
    earlier: EarlierSeries | None = None
    """For measurements that become points."""
    is_awaited: bool = False
    """Whether someone waits for the answer, so that a rough profile will do if it is clear."""
    subject_only: bool = False
    """See `Job.subject_only`."""

    @cached_property
    def subjects(self) -> Subjects:
        section = self.suite.settings
        subject, python = (section.subject, section.python) if isinstance(section, SubjectSettings) else (None, None)
        home, secrets = self.context.settings.home, section.pass_env or ()
        configured = self.subject or subject
        return Subjects(home, self.workspace, self.deadline, configured, secrets, python, self.as_of, self.not_before)

    @property
    def mirror(self) -> Mirror | None:
        address = self.suite.settings.repository if isinstance(self.suite.settings, SubjectSettings) else None
        return Mirror(address, self.workspace, self.deadline) if address else None

    def configured_subject(self) -> Environment:
        subject = self.subjects.configured
        is_built = subject is not None and not isinstance(subject, Path)
        needs = self.suite.installs() if is_built else self.suite.needs
        try:
            return self._with_parts(self.subjects.prepare(subject, needs))
        except WillNotBuild as error:
            if self.subject_only or not self.suite.subject_prefix:
                raise
            return Environment(Path(sys.executable), Subject(), build_failure=self.context.explain(error))

    def built(self, pins: Mapping[str, str]) -> "BuiltSubject":
        """The subject with exactly these pins, whatever the settings say today."""
        packages, wanted = split_pins(pins)
        if self.mirror and "ref" not in wanted:
            raise WillNotBuild("It has no commit, since it was measured before `repo` was set")
        bench = self.with_parts_of(pins)
        subjects = bench.subjects
        own = None if subjects.configured or subjects.wanted_python else subjects.prepare(None, self.suite.needs)
        environment = own if own and own.subject.pins == packages else subjects.build(packages.values())
        return BuiltSubject(bench, bench._with_parts(environment))

    def built_again(self, environment: Environment) -> "BuiltSubject":
        """The same subject, with `not_before` applied. A ready-made interpreter stays, being more than its pins."""
        if any(environment.python.is_relative_to(each.folder) for each in environment.builds):
            bench, built = self.built(environment.subject.pins)
        else:
            bench = self.with_parts_of(environment.subject.pins)
            built = bench._with_parts(replace(environment, checkout=None, builds=()))
        return BuiltSubject(bench, replace(built, subject=environment.subject))

    def with_parts_of(self, pins: Mapping[str, str]) -> "Bench":
        return self.with_settings(dict.fromkeys(self.parts(), "") | split_pins(pins)[1])

    def with_settings(self, changes: Mapping[str, str]) -> "Bench":
        """A value may be the fingerprint that `parts` gave for it."""
        values = {key: real_value(self.context, self.suite, key, text) for key, text in changes.items()}
        return replace(self, suite=with_changes(self.suite, values))

    def parts(self) -> dict[str, str]:
        """The settings that belong to the subject, as they are stored."""
        return stored_parts(self.context, self.suite)

    def _with_parts(self, environment: Environment) -> Environment:
        section, values, resolved = self.suite.settings, self.parts(), {}
        if python := values.pop("python", None):
            version = environment.subject.python
            pin = setting_pin("python", version if re.fullmatch(r"[\d.]+", python) else str(self.subjects.python))
            resolved["python"] = Package(version=version, pin=pin)
        if mirror := self.mirror:
            commit = mirror.resolve(section.parts()["ref"])
            values.pop("ref", None)
            resolved[mirror.name] = Package(version=commit[:10], pin=setting_pin("ref", commit))
            line, variables = section.parts().get("build"), section.build_variables() | environment.variables
            built = mirror.build(commit, line, variables, section.pass_env or (), self.not_before)
            environment = replace(environment, checkout=built.folder / CHECKOUT, builds=(*environment.builds, built))
        return replace(environment, subject=environment.subject.but(parts=resolved | as_parts(values)))

    def tools(self, environment: Environment, requirements: Sequence[str]) -> Environment:
        """See `Job.tools`. A workspace resolves them once, so all its subjects get the same."""
        subjects = replace(
            self.subjects, configured=environment.python, wanted_python=None, as_of=None, not_before=None
        )
        if not (pins := self.workspace.folder / f"tools-{digest(environment.python.resolve(), requirements)}").exists():
            pins.write_text("\n".join(subjects.resolve(requirements, preferred=())))
        return subjects.build(pins.read_text().splitlines())

    def measure(self, job: Job) -> Generator[Event]:
        """What the suite yields, with its rules applied."""
        events = self.suite.measure(job)
        apply = partial(ruled, rules=self.suite.settings.rules, hide_tails=not self.suite.judges_tails)
        try:
            for event in events:
                if isinstance(event, Draft):
                    yield Draft(apply(event.measurement))
                else:
                    yield apply(event) if isinstance(event, Measurement) else event
        finally:
            if isinstance(events, Generator):
                events.close()

    def as_point(self, found: Measurement) -> Measurement:
        """The measurement as a series holds it. Smoke figures get series of their own, if the preset sets the work."""
        is_apart = self.preset == "smoke" and self.suite.scales_with_preset
        found = found.but(parameters={**found.parameters, "preset": "smoke"}) if is_apart else found
        return self.earlier.placed(found) if self.earlier else found

    def job(self, environment: Environment, **options: Any) -> Job:
        return Job(
            preset=self.preset,
            environment=environment,
            workspace=self.workspace,
            deadline=self.deadline,
            deployment=self.deployment,
            s3=self.context.s3,
            connections=self.context.connections,
            pass_env=self.suite.settings.pass_env or (),
            one_sample=self.one_sample,
            tools=partial(self.tools, environment),
            newest=self.newest,
            subject_only=self.subject_only,
            **{"memory": self.memory, **options},
        )


class BuiltSubject(NamedTuple):
    bench: Bench
    """Its suite has the settings that go with this subject."""
    environment: Environment

    @property
    def is_made_of_its_pins(self) -> bool:
        """A ready-made interpreter may hold anything besides."""
        return not isinstance(self.bench.subjects.configured, Path)


@contextmanager
def alone_on_host(context: Context, cache_limit: CacheLimit | None = None) -> Iterator[Workspace]:
    """Timed work runs inside this: one at a time, and with nothing left behind."""
    with graceful_termination(), host_lock(context.settings.host_lock), workspace(context.settings.home) as space:
        yield replace(space, cache_limit=cache_limit)
