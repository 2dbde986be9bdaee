"""What a screening makes of footprints: which rounds carry over, and which series are measured all the same."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nightbench.analysis.changepoints import Floats
from nightbench.analysis.rule import LOOKS
from nightbench.experiments.cases import PairedCase, jump_in
from nightbench.model.experiment import FootprintRounds, Screened

SHARE_FOR_CHECKS = 0.02
"""Of the budget, for measuring the same code in rotation. More would keep a quiet night's report waiting."""
_CHECKED_TOGETHER = 4
_A_NEW_JUMP = 2
"""Times the last one that its rounds have answered for."""


@dataclass
class Guard:
    """Of one series."""

    case: PairedCase
    history: Floats
    """The fits of its own points."""
    earlier: Sequence[Screened]
    """Its last screenings, oldest first."""
    jump: float = 0
    _set_aside: FootprintRounds | None = None
    """The rounds that cleared it, while fresh ones answer for a jump."""

    def apply(self) -> None:
        """Call it once the case has its footprints. A series whose point has jumped gets fresh rounds regardless."""
        case = self.case
        self.jump = jump_in(self.history, case.policy.both_ways)
        alike = [each for each in self.earlier if each.kept and each.kept.footprints == case.footprints]
        if case.has_one_footprint:
            case.prior, case.rounds_to_check = self.history, LOOKS[0] if self.jump else 0
        elif alike and alike[-1].outcome == "cleared" and self.jump > _A_NEW_JUMP * alike[-1].jump:
            case.prior, case.contradicts_its_footprint, self._set_aside = self.history, True, alike[-1].kept
        elif alike:
            case.prior, case.carried = self.history, alike[-1].kept
            self.jump = min(self.jump, alike[-1].jump) if alike[-1].outcome == "cleared" else self.jump

    def restore(self) -> bool:
        """Give the case its earlier rounds back once fresh ones speak against the jump, and say whether it has."""
        case = self.case
        if not (self._set_aside and case.footprints) or len(case.pairs) < LOOKS[0] or case.jump:
            return False
        if case.outcome in ("worse", "better"):
            return False
        case.carried = self._set_aside.but(until=case.measured)  # without the fresh ones, so its outcome stays
        case.contradicts_its_footprint, self._set_aside = False, None
        return True

    @property
    def last_checked(self) -> str:
        return max((each.checked for each in self.earlier), default="")


def checks_in_rotation(guards: Sequence[Guard]) -> Iterator[None]:
    """At each step, ask for rounds of a few more series of the same code: those that have waited longest."""
    unchecked = (each for each in guards if each.case.is_same_code and not each.case.pairs)
    waiting = sorted(unchecked, key=lambda each: (each.last_checked, each.case.case))
    for start in range(0, len(waiting), _CHECKED_TOGETHER):
        for each in waiting[start : start + _CHECKED_TOGETHER]:
            each.case.rounds_to_check = LOOKS[0]
        yield


def is_reached(footprints: tuple[str, str] | None, last_night: tuple[str, str] | None) -> bool | None:
    """Whether the head's footprint is another than last night's. An edit of a benchmark alone changes both sides."""
    if not footprints or not last_night:
        return None
    is_same_on_both_nights = len({*footprints}) == len({*last_night}) == 1
    return footprints[1] != last_night[1] and not is_same_on_both_nights
