"""The subject that each series is held to, and all else that a night is judged against."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from nightbench.findings.folding import is_provisional
from nightbench.findings.turns import MOST_BASES, by_subject, tonight_s_bases
from nightbench.model.experiment import with_qualifiers
from nightbench.model.finding import Ledger, Shift
from nightbench.model.history import Floats, History, Origin
from nightbench.model.series import Series


@dataclass(frozen=True)
class Background:
    run: str
    ledger: Ledger
    """From before the run."""
    whole: History
    """Up to and including the run. An excluded night's timings do not count, but its subject can be a reference."""
    history: History
    """The same without the excluded runs, and without the swept ones, whose changes are old news."""
    _same_code: dict[tuple[object, ...], bool] = field(default_factory=dict, init=False, compare=False)
    _distances: dict[tuple[str, str], int] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of(cls, ledger: Ledger, history: History, run: str) -> Self:
        whole = history.until(run)
        left_out = {*ledger.excluded, *whole.swept_runs}
        return cls(run, ledger, whole, whole.without(left_out) if left_out else whole)

    def tonight(self, series: Series) -> Origin:
        return self.whole.blocks[self.run, series.suite].origin.of_benchmark(series.benchmark)

    def origin(self, run: str, series: Series) -> Origin | None:
        block = self.whole.blocks.get((run, series.suite))
        return block.origin.of_benchmark(series.benchmark) if block else None

    def same_code(self, one: Origin, other: Origin) -> bool:
        key = tuple(
            (each.suite, each.versions, each.circumstances.pins_python, each.circumstances.pins_settings)
            for each in (one, other)
        )
        if key not in self._same_code:
            self._same_code[key] = not self.whole.code_changes(one, other)
        return self._same_code[key]

    @cached_property
    def qualifiers(self) -> dict[str, str]:
        """For every series that the run measured."""
        by_suite: dict[str, list[Series]] = {}
        for series in map(self.history.series.__getitem__, self.history.measured_in(self.run)):
            by_suite.setdefault(series.suite, []).append(series)
        return {series.id: text for alike in by_suite.values() for series, text in with_qualifiers(alike)}

    @cached_property
    def proven(self) -> dict[str, Shift]:
        """By series: the open slowdown that an experiment showed, and that only an experiment can resolve."""
        shifts = (
            shift
            for finding in self.ledger.findings
            for shift in (finding.unrecovered if finding.is_open else ())
            if shift.series.id in self.qualifiers and finding.evidence_of(shift) == "experiment"
        )
        return {
            each.series.id: each
            for each in shifts
            if self._can_compare(self.origin(each.good_run, each.series), each.series)
        }

    @cached_property
    def references(self) -> dict[str, Origin]:
        """By series: what it is screened against tonight. That is its reference, unless that must wait its turn."""
        found: dict[str, Origin] = {}
        for suite, held in self._held_by_suite.items():
            tonight = self.whole.blocks[self.run, suite].origin
            found |= tonight_s_bases(held, tonight, self.ledger, self.whole, self.same_code)
        return found

    @cached_property
    def takes_turns(self) -> set[str]:
        """The suites whose references take turns, or will if one more is added."""
        return {
            suite for suite, held in self._held_by_suite.items() if len(by_subject(held, self.same_code)) >= MOST_BASES
        }

    @cached_property
    def _held_by_suite(self) -> dict[str, dict[str, Origin]]:
        found: dict[str, dict[str, Origin]] = {}
        for key, reference in self.held_to.items():
            found.setdefault(reference.suite, {})[key] = reference
        return found

    @cached_property
    def held_to(self) -> dict[str, Origin]:
        """By series: its reference, for each judged one whose subject can be rebuilt, and that was measured before."""
        suspected = {
            s.series.id: s.good_run for each in self.ledger.findings if is_provisional(each) for s in each.shifts
        }
        found = {}
        for series in map(self.history.series.__getitem__, self.qualifiers):
            if series.metric.alerts and self.tonight(series).circumstances.rebuildable:
                reference = self._reference(series, suspected.get(series.id))
                if reference and reference.run < self.run and self._can_compare(reference, series):
                    found[series.id] = reference
        return found

    def since_reference(self, series: Series, most: int) -> Floats:
        """The figures of the newest points from the reference on. A swept reference's own are the first."""
        track, reference = self.history.tracks[series.id].newest(most), self.references[series.id]
        figures = track.figures[-max(1, sum(origin.run >= reference.run for origin in track.origins)) :]
        if reference.trigger != "sweep" or len(figures) == most:
            return figures
        block = self.whole.blocks[reference.run, series.suite]
        return np.concatenate([block.figures[block.series == int(series.id, 16)], figures])

    def point(self, origin: Origin, series: Series) -> float | None:
        """The series' own value in that run."""
        block = self.whole.blocks[origin.run, series.suite]
        return next(iter(block.figures[block.series == int(series.id, 16), 0].tolist()), None)

    def later_subject(self, series: Series) -> Origin | None:
        """What takes over from a reference that is lost: the newest subject between it and tonight's."""
        reference = self.references[series.id]
        for origin in self.whole.tracks[series.id].origins[::-1]:
            if origin.run <= reference.run:
                break
            if self._can_compare(origin, series) and not self.same_code(origin, self.tonight(series)):
                return None if self.same_code(origin, reference) else origin
        return None

    def _reference(self, series: Series, last_good: str | None) -> Origin | None:
        if shift := self.proven.get(series.id):
            before = self.origin(shift.good_run, series)
            if before and self.same_code(before, self.tonight(series)):
                return before  # the cause was reverted
        if moved := self.origin(self.ledger.references.get(series.id, ""), series):
            return moved
        every: list[Origin] = self.whole.tracks[series.id].origins.tolist()
        origins = [each for each in every if each.trigger != "sweep"]
        first = next(at for at, origin in enumerate(origins) if origin.circumstances.rebuildable)
        if first and self._can_compare(origins[first - 1], series):  # a night of format 1
            good = self.origin(last_good or "", series)
            return good if good and good.run < origins[first].run else origins[first - 1]
        return self._swept_before(origins[first], every) or origins[first]

    def _swept_before(self, night: Origin, origins: list[Origin]) -> Origin | None:
        """Of the revisions that were swept before a series' first night, the newest of those most like its subject."""
        swept = [each for each in origins if each.measured and each.measured < night.time and each.run < night.run]
        for each in swept:
            if (key := (each.versions, night.versions)) not in self._distances:
                self._distances[key] = len(self.whole.code_changes(each, night))
        return min(reversed(swept), key=lambda each: self._distances[each.versions, night.versions], default=None)

    def _can_compare(self, origin: Origin | None, series: Series) -> bool:
        is_rebuildable = self.tonight(series).circumstances.rebuildable
        return bool(is_rebuildable and origin and origin.trigger != "import" and self.whole.code(origin))
