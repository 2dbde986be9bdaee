"""Measures revisions in rounds, each in an order of its own, so that the machine's drift does not look like a step."""

import random
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nightbench.analysis.steps import apparent_steps, may_hide_a_step
from nightbench.experiments.sweep.lab import SweepLab
from nightbench.model.experiment import Case, by_case
from nightbench.model.measurement import Measurement, Metric
from nightbench.model.sweep import Stint
from nightbench.model.units import quantity
from nightbench.suites.contract import Selection
from nightbench.suites.rules import ruled

ROUNDS = 3
_QUICK_ROUND = 60
"""Seconds. At the smoke preset, if the first round takes longer, it is the only one."""


@dataclass(frozen=True)
class Claim:
    metric: Metric
    change: float
    """As a log ratio."""


Claims = Mapping[Case, Claim]


def interleave(lab: SweepLab, places: Sequence[int], stage: str) -> None:
    request, revisions = lab.sweep.request, lab.sweep.revisions
    for number in range(ROUNDS):
        order = random.Random(f"{stage} {number}").sample(places, len(places))
        selection = _later_selection(lab, places, stage) if number else Selection(globs=request.only)
        if selection is None:
            return
        for place in order:
            if not lab.is_skipped(revisions[place]) and len(lab.records.stints(revisions[place], stage)) == number:
                lab.start_work()
                lab.tell(f"Round {number + 1}: {revisions[place].name} ({_progress(lab, places, stage)})")
                lab.measure(revisions[place], stage, selection)


def measurements(lab: SweepLab, stint: Stint) -> dict[Case, Measurement]:
    """Those that are asked for, under today's rules."""
    suite, selection = lab.bench.suite, Selection(globs=lab.sweep.request.only)
    wanted = (each for each in stint.measurements if selection.wants(each.benchmark))
    return by_case([ruled(each, rules=suite.settings.rules, hide_tails=not suite.judges_tails) for each in wanted])


def claims(lab: SweepLab, places: Sequence[int], stage: str) -> dict[tuple[int, int], Claims]:
    """By pair of neighbours: the judged cases that seem to differ between them."""
    found: dict[tuple[int, int], dict[Case, Claim]] = defaultdict(dict)
    for case, metric, by_place in _judged_values(lab, places, stage):
        effect, present = metric.minimum_effect or lab.bench.context.settings.analysis.minimum_effect, list(by_place)
        for at, change in apparent_steps(list(by_place.values()), metric, effect):
            found[present[at - 1], present[at]][case] = Claim(metric, change)
    return dict(sorted(found.items()))


def noisy_cases(lab: SweepLab, places: Sequence[int], stage: str) -> list[Case]:
    """Those in which a large step could have gone unseen."""
    judged = _judged_values(lab, places, stage)
    return [case for case, metric, by_place in judged if may_hide_a_step(list(by_place.values()), metric)]


def _judged_values(
    lab: SweepLab, places: Sequence[int], stage: str
) -> list[tuple[Case, Metric, dict[int, list[float]]]]:
    values: dict[Case, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    metrics = {}
    for place, stints in _stints(lab, places, stage).items():
        for case, each in (item for stint in stints for item in measurements(lab, stint).items()):
            if each.metric.alerts:
                values[case][place].append(each.value)
                metrics[case] = each.metric
    return [(case, metrics[case], by_place) for case, by_place in values.items()]


def _stints(lab: SweepLab, places: Sequence[int], stage: str) -> dict[int, Sequence[Stint]]:
    revisions = {place: lab.sweep.revisions[place] for place in places}
    return {place: lab.records.stints(each, stage) for place, each in revisions.items() if not lab.is_skipped(each)}


def _later_selection(lab: SweepLab, places: Sequence[int], stage: str) -> Selection | None:
    """What the rounds after the first measure. Sizes barely vary, so they are left out."""
    first = [stints[0] for stints in _stints(lab, places, stage).values() if stints]
    every = {case: each.metric for stint in first for case, each in measurements(lab, stint).items()}
    cases = {case for case, metric in every.items() if metric.unit != "B"}
    if not cases or _is_one_round(lab, sum(each.seconds for each in first)):
        return None
    return Selection(globs=lab.sweep.request.only) if cases == every.keys() else Selection.of(cases)


def _is_one_round(lab: SweepLab, seconds: float) -> bool:
    return lab.sweep.request.preset == "smoke" and seconds > _QUICK_ROUND


def _progress(lab: SweepLab, places: Sequence[int], stage: str) -> str:
    stints = _stints(lab, places, stage).values()
    done = [stint.seconds for each in stints for stint in each[:ROUNDS]]
    if not done:
        return "the first"
    first = statistics.mean(each[0].seconds for each in stints if each)
    whole = len(stints) * (1 if _is_one_round(lab, first * len(stints)) else ROUNDS)
    left = round(statistics.mean(done) * (whole - len(done)))
    return f"{len(done) + 1} of {whole}, about {quantity(left, 's')} until the steps are checked"
