"""Traces a slowdown or a failure to the part of the subject that brought it, and on to the commit or release."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from nightbench.experiments.revisions import Revision, revisions_between
from nightbench.experiments.search import search
from nightbench.experiments.symptoms import HALF, Pins, Symptoms
from nightbench.harness.caches import WillNotBuild
from nightbench.harness.releases import with_requirements
from nightbench.measuring.jobs import Bench
from nightbench.model.errors import NightbenchError, StoreError, TimedOut
from nightbench.model.experiment import Case
from nightbench.model.subject import Subject
from nightbench.model.units import count

OUT_OF_TIME = "The budget ran out"
"""Starts each note that a later search outdates."""
_MOST_OF_IT = 0.7
"""The share of a slowdown that one commit must bring. Later releases often add to one, so a release needs only half."""


@dataclass(frozen=True)
class TracedCause:
    package: str
    before: Pins
    after: Pins
    """Two subjects that differ in the cause alone."""
    cases: tuple[Case, ...]
    steps: tuple[Revision, ...] = ()
    """The commit or release, or all those that were not told apart."""
    gradual: bool = False


@dataclass
class CauseSearch:
    symptoms: Symptoms
    base: Subject
    head: Subject
    were_built: bool = True
    """True if both sides were built from their pins, so that they can differ in nothing else."""
    recent: Subject | None = None
    """One between the two, after which the change is likely to lie."""
    unfinished: list[Case] = field(default_factory=list)
    """The cases that the budget left. A cause of theirs says how far it has come."""

    @property
    def bench(self) -> Bench:
        return self.symptoms.trials.bench

    def causes(self) -> list[TracedCause]:
        """The first case is traced first; whatever its cause does not explain is traced next."""
        found, left, notes = list[TracedCause](), self.symptoms.cases, self.symptoms.notes
        if not self._differing():
            notes.append("Both subjects have the same packages, so the cause lies elsewhere.")
            return []
        try:
            while left:
                part = self._part(left)
                found += self._revisions(part) if part else []
                left = [each for each in left[1:] if part is None or each not in part.cases]
        except TimedOut:
            self.unfinished += left
            notes.append(f"{OUT_OF_TIME} while looking for the cause in {left[0][0]}.")
        return found

    def _differing(self) -> list[str]:
        """Additions first and removals last, so that each mix holds what either side imports."""
        base, head = self.base.pins, self.head.pins
        names = (name for name in base.keys() | head.keys() if base.get(name) != head.get(name))
        return sorted(names, key=lambda name: (name in base, name not in head, name))

    def _part(self, cases: Sequence[Case]) -> TracedCause | None:
        names, first = self._differing(), cases[0]
        if len(names) == 1 and self.were_built:
            return TracedCause(names[0], self.base.pins, self.head.pins, tuple(cases))
        parts = _Parts(self, names)
        if (span := search(parts, len(names), [first])).state == "unfinished":
            raise self.bench.deadline.error()
        added = [name for name in names[: span.good] if name not in self.base.pins and name in self.head.packages]
        for name in names[span.good : span.bad]:
            # The base without and with the head's version of one part. Both get whatever that version requires.
            after = _runnable(self.bench, parts.mix([*added, name]), name)
            before = {each: pin for each, pin in after.items() if each != name}
            before |= {name: self.base.pins[name]} if name in self.base.pins else {}
            brought = self.symptoms.brought(f"the head's {name} alone", before, after, cases)
            if brought.get(first):
                return TracedCause(name, before, after, tuple(each for each in cases if brought.get(each)))
        if len(names) == 1:
            note = f"Only {names[0]} differs in the subjects, but alone it does not explain {first[0]}."
        else:
            together = ", ".join(names[: span.bad])
            note = f"No single package explains {first[0]}: it {self.symptoms.verb} with {together} together."
        self.symptoms.notes.append(note)
        return None

    def _revisions(self, part: TracedCause) -> list[TracedCause]:
        """The causes within one part: different benchmarks may have been slowed by different commits."""
        name, notes = part.package, self.symptoms.notes
        packages = (each for subject in (self.base, self.head) for each in subject.packages.values())
        snapshots = {each.pin: each.snapshot for each in packages if each.pin and each.snapshot}
        try:
            steps = revisions_between(self.bench, part.before.get(name, ""), part.after.get(name, ""), snapshots)
        except TimedOut:
            notes.append(f"{OUT_OF_TIME} before the history of {name} was searched.")
            self.unfinished += part.cases
            return [part]
        except StoreError:
            raise
        except NightbenchError as error:
            notes.append(f"The history of {name} could not be searched: {error}")
            return [part]
        if not steps:
            return [part]
        revisions, left = _Revisions(self.symptoms, part, steps), list(part.cases)
        found: dict[tuple[int, int, bool], TracedCause] = {}
        while left:
            span = search(revisions, len(steps), left, recent=self._place_of_the_recent(name, steps))
            if span.state == "unfinished":
                notes.append(f"{OUT_OF_TIME} with {count(span.bad - span.good, revisions.word)} of {name} left.")
                self.unfinished += left
                # The range holds for the first case alone.
                narrowed = replace(part, steps=tuple(steps[span.good : span.bad])) if len(left) == 1 else part
                return [*found.values(), replace(narrowed, cases=tuple(left))]
            left = [each for each in left if each not in span.cases]
            if span.state == "gradual" and not self.symptoms.adds_up:
                notes.append(f"{span.cases[0][0]} did not fail when the last {revisions.word} was tried again.")
                continue
            key, sides = (span.good, span.bad, span.state == "gradual"), map(revisions.mix, (span.good, span.bad))
            cases = (*(found[key].cases if key in found else ()), *span.cases)
            found[key] = TracedCause(name, next(sides), next(sides), cases, tuple(steps[span.good : span.bad]), key[2])
        return list(found.values())

    def _place_of_the_recent(self, name: str, steps: Sequence[Revision]) -> int:
        if not self.recent:
            return 0
        snapshot = package.snapshot if (package := self.recent.packages.get(name)) else None
        pin = f"{name} @ {snapshot.below}" if snapshot and snapshot.below else self.recent.pins.get(name)
        return next((place for place, each in enumerate(steps, 1) if each.pin == pin), 0)


@dataclass
class _Parts:
    """From the base to the head, one part at a time."""

    whole: CauseSearch
    names: Sequence[str]

    def mix(self, from_head: Sequence[str]) -> Pins:
        kept = {name: pin for name, pin in self.whole.base.pins.items() if name not in from_head}
        return kept | {name: pin for name, pin in self.whole.head.pins.items() if name in from_head}

    def brings(self, good: int, bad: int, cases: Sequence[Case]) -> Mapping[Case, bool]:
        what = f"the head's {', '.join(self.names[good:bad])}"
        return self.whole.symptoms.brought(what, self.mix(self.names[:good]), self.mix(self.names[:bad]), cases)

    def explains(self, good: int, bad: int, case: Case) -> bool:
        return True  # each part that is left is then tried on the base


@dataclass
class _Revisions:
    """From one version of a part to another, one commit or release at a time."""

    symptoms: Symptoms
    part: TracedCause
    steps: Sequence[Revision]
    _mixes: dict[int, Pins] = field(default_factory=dict)

    @property
    def word(self) -> str:
        return "release" if self.steps[0].release else "commit"

    def mix(self, step: int) -> Pins:
        if step in (0, len(self.steps)):
            return self.part.after if step else self.part.before
        if step not in self._mixes:
            pins = {**self.part.after, self.part.package: self.steps[step - 1].pin}
            self._mixes[step] = _runnable(self.symptoms.trials.bench, pins, self.part.package)
        return self._mixes[step]

    def brings(self, good: int, bad: int, cases: Sequence[Case]) -> Mapping[Case, bool]:
        what = f"{self.steps[bad - 1]} of {self.part.package}"
        return self.symptoms.brought(what, self.mix(good), self.mix(bad), cases)

    def explains(self, good: int, bad: int, case: Case) -> bool | None:
        parent = self.steps[good].follows
        before = {**self.mix(good), self.part.package: parent} if parent else self.mix(good)
        what, share = f"{self.steps[bad - 1]} alone", HALF if self.word == "release" else _MOST_OF_IT
        is_enough = self.symptoms.brought(what, before, self.mix(bad), [case], share).get(case)
        return None if is_enough is False and parent else is_enough


def _runnable(bench: Bench, pins: Pins, name: str) -> Pins:
    """The pins, with whatever that package's release requires."""
    try:
        return with_requirements(bench.with_parts_of(pins).subjects, pins, name)
    except WillNotBuild:
        return pins  # building it will say why
