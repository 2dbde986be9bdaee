"""The words for what rounds have shown and ruled out: of one comparison, and of all of a night's."""

from collections import Counter
from collections.abc import Iterable

from nightbench.model.experiment import LOOSE_BOUND, Comparison
from nightbench.model.summary import SuiteSummary
from nightbench.model.units import change, quantity

TOO_NOISY = "Use a quieter machine or longer benchmarks, or raise `minimum_effect` in a rule"
FOOTPRINT_MISSED = "Its footprint missed this change. If that happens again, set the suite's `footprints = false`."
SAME_CODE = "runs no changed code"
_WIDEST = 10


def verdict_of(found: Comparison) -> str:
    if found.basis == "same code":
        return SAME_CODE
    if found.is_change or found.verdict == "same":
        return found.verdict
    if found.resolution:
        return f"no slowdown above {quantity(found.resolution, found.unit)}"
    if found.bound:
        return f"no slowdown above {_share(found.bound)}"
    return "cleared" if found.verdict == "cleared" else "too noisy to tell" if found.is_too_noisy else "can't tell yet"


def _share(share: float) -> str:
    return f"{round(100 * share, 1):g}%"


def change_of(found: Comparison) -> str:
    """The few rounds of the same code would show only noise."""
    return "–" if found.basis == "same code" else change(found.ratio)


def interval_of(found: Comparison) -> str:
    """Earlier formats hold intervals of any width."""
    if found.basis == "same code":
        return "–"
    if found.interval and found.interval[1] < _WIDEST * found.interval[0]:
        return " to ".join(map(change, found.interval))
    return "too wide to say" if found.ratio is not None and found.rounds > 1 and not found.is_change else "–"


def bases(suites: Iterable[SuiteSummary]) -> list[tuple[str, int, str]]:
    """What the verdict rests on: each basis, with its number of judged series and the words that follow that."""
    found = [suite.coverage for suite in suites if suite.coverage]
    total = Counter[str]()
    for each in found:
        total.update({name: value for name, value in each if isinstance(value, int)})
    total["undecided"] -= total["too_noisy"]
    cleared = max((each.worst_precision or 0 for each in found if each.cleared), default=0)
    or_else = ", or above the metric's resolution" if total["at_resolution"] else ""
    words = {
        "same_code": ("runs", "run", "no changed code"),
        "cleared": ("has", "have", f"no slowdown above {_share(cleared)}{or_else}"),
        "bounded": ("has", "have", f"no slowdown above {_share(LOOSE_BOUND)}"),
        "changed": ("has", "have", "changed"),
        "undecided": ("is", "are", "undecided: can't tell yet"),
        "too_noisy": ("is", "are", "too noisy to tell"),
        "unchanged": ("has", "have", "no new code to test"),
        "history": ("is", "are", "judged by history alone"),
    }
    return [
        (name, total[name], f"{one if total[name] == 1 else many} {text}")
        for name, (one, many, text) in words.items()
        if total[name]
    ]
