"""Years of nights through the real screening and findings code, on simulated measurements. The figures are synthetic.

The subject changes every night, and reaches as large a share of the series as a commit of rich did. Now and then
a commit slows one series by 10% or 5%; some days after that is announced, the team accepts or reverts it.
The machine drifts, swings from night to night and steps a few times a year. Each
measurement is a process with a spread of 3 to 5%, and 11% of the time falls in bursts that run 1.5 to 3 times slower.
Only the measuring, the time that it takes and the search for a culprit are simulated. Nothing is stored or sent.
"""

import argparse
import math
import random
import statistics
from collections import Counter, deque
from collections.abc import Collection, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from nightbench.analysis.settings import AnalysisSettings
from nightbench.experiments.footprints import PairedFootprints
from nightbench.experiments.logbook import RoundLog
from nightbench.experiments.pairing import Pairing
from nightbench.experiments.pairs import RoundValues, SideValues
from nightbench.experiments.screening import SuiteScreening
from nightbench.findings.decisions import apply_decisions
from nightbench.findings.evidence import gather
from nightbench.findings.folding import apply_evidence
from nightbench.findings.grouping import GivenIds
from nightbench.findings.references import Background
from nightbench.model.errors import TimedOut
from nightbench.model.experiment import Case, Comparison, Experiment
from nightbench.model.finding import Decision, Finding, Ledger
from nightbench.model.history import History, Origin
from nightbench.model.measurement import TIME, Measurement
from nightbench.model.result import Result
from nightbench.model.rounds import Builds
from nightbench.model.run import Run, run_id
from nightbench.model.subject import Circumstances, Package, Subject, Testbed
from nightbench.suites.contract import Selection

SERIES = 300
POLICY = AnalysisSettings()

# In seconds, for one side of a round. benchmarks/round_cost.py measures the first three on the real joblib suite.
START_UP = 0.21
MEDIAN_CASE, MEAN_CASE = 0.12, 0.30
BUILD = 1.0
TRACE = 97
"""For all the series under a new subject."""
REACHED = (0,) * 38 + (0.06, 0.06, 0.16, 0.25, 0.34, 0.41) + (1,) * 6
"""The share of rich's benchmarks that each of 50 commits reached, from benchmarks/replayed_nights.py."""
SEARCH_FOR_A_CULPRIT = 300

SHARE_IN_BURSTS, BURST_SECONDS = 0.11, 2.0
STEPS_A_YEAR = 4
START = datetime(2030, 1, 1, 2, tzinfo=UTC)


@dataclass
class World:
    """The truth, and a lab that measures it."""

    dice: random.Random
    remaining: float = 0
    costs: dict[str, list[float]] = field(default_factory=dict)
    machines: dict[str, float] = field(default_factory=dict)
    """By run: each series' cost, and the machine's lasting log factor."""
    footprints: dict[str, list[str]] = field(default_factory=dict)
    """By run: for each series, the last run whose commit reached it."""
    traced: set[str] = field(default_factory=set)
    swing: float = 0
    explained: set[Case] = field(default_factory=set)
    """Tonight."""
    _until: float = 0
    _slowed_by: float = 1

    def __post_init__(self) -> None:
        shape = math.sqrt(2 * math.log(MEAN_CASE / MEDIAN_CASE))
        self.seconds = [MEDIAN_CASE * self.dice.lognormvariate(0, shape) for _ in range(SERIES)]
        self.spreads = [self.dice.uniform(0.03, 0.05) for _ in range(SERIES)]
        self.sensitivities = [self.dice.uniform(0.7, 1.3) for _ in range(SERIES)]

    def process(self, run: str, series: int) -> float:
        self.spend(self.seconds[series])
        machine = (self.machines[next(reversed(self.machines))] + self.swing) * self.sensitivities[series]
        return self.costs[run][series] * self._slowed_by * math.exp(machine + self.dice.gauss(0, self.spreads[series]))

    def spend(self, seconds: float) -> None:
        self.remaining -= seconds * self._slowed_by
        self._until -= seconds
        while self._until < 0:
            begins = self._slowed_by == 1
            self._slowed_by = self.dice.uniform(1.5, 3) if begins else 1
            self._until += self.dice.expovariate(1 / BURST_SECONDS) * (1 if begins else 1 / SHARE_IN_BURSTS - 1)

    def commit(self, run: str, costs: Sequence[float]) -> None:
        """One that changes a cost reaches that series, and as many others as a commit that reaches any."""
        last = next(reversed(self.costs), None)
        changed = {each for each in range(SERIES) if not last or costs[each] != self.costs[last][each]}
        share = self.dice.choice([each for each in REACHED if each or not changed])
        reached = changed.union(self.dice.sample(range(SERIES), round(share * SERIES)))
        self.footprints[run] = [self.footprints[last][e] if last and e not in reached else run for e in range(SERIES)]
        self.costs[run] = list(costs)

    def pairing(self, base: Origin) -> Pairing:
        runs = base.run, next(reversed(self.costs))
        return Pairing(SimulatedPair(self, runs), RoundLog())

    def explain(self, experiment: Experiment, base: Origin, worse: Sequence[Comparison]) -> Experiment:
        new = {each.case for each in worse} - self.explained
        self.explained |= new
        self.remaining = max(0, self.remaining - SEARCH_FOR_A_CULPRIT * len(new))
        return experiment

    def result(self, run: Run) -> Result:
        passes = [[self.process(run.id, series) for series in range(SERIES)] for _ in range(3)]
        return Result(
            run=run.id,
            suite="suite",
            attempt="1",
            status="ok",
            started=run.started,
            finished=run.started,
            testbed=Testbed(name="simulated"),
            subject=Subject(packages={"library": Package(version=run.id, pin=run.id)}),
            circumstances=Circumstances(rebuildable=True, benchmarks="fixed"),
            measurements=tuple(
                Measurement(benchmark=str(series), metric=TIME, samples=(first, first, second, second, third))
                for series, (first, second, third) in enumerate(zip(*passes, strict=True))
            ),
        )

    def is_true(self, finding: Finding, tonight: str) -> bool:
        """Whether the news is right: about the machine, or about every series that it names."""
        if finding.kind == "environment":
            shift = finding.worst
            before = [factor for run, factor in self.machines.items() if run <= shift.good_run][-30:]
            return (self.machines[tonight] - statistics.median(before)) * (1 if shift.is_worse else -1) > 0.03
        series = ((int(shift.series.benchmark), shift.good_run) for shift in finding.shifts)
        changes = [self.costs[tonight][each] / self.costs[good][each] - 1 for each, good in series]
        if finding.kind == "improvement":
            return max(changes) < -0.01
        return max(changes) < 0.01 if finding.news == "resolved" else min(changes) > 0.01


@dataclass
class SimulatedPair:
    world: World
    runs: tuple[str, str]
    measures_all = False
    gives_all_metrics = False

    def build(self, afresh: bool) -> Builds:
        self.world.spend(2 * BUILD)
        return Builds()

    def footprints(self, benchmarks: Collection[str]) -> PairedFootprints:
        world = self.world
        world.spend(TRACE * len({*self.runs} - world.traced))
        world.traced.update(self.runs)
        base, head = (world.footprints[each] for each in self.runs)
        return PairedFootprints({each: (base[int(each)], head[int(each)]) for each in benchmarks}, self.runs)

    def round(self, selection: Selection) -> RoundValues:
        """One side after the other, which is noisier than for a suite whose sides take turns."""
        world, values, start = self.world, {}, self.world.remaining
        for run in world.dice.sample(self.runs, 2):
            world.spend(START_UP)
            values[run] = SideValues(
                {case: world.process(run, int(case[0])) for case in sorted(selection.exactly or ())}
            )
        if world.remaining <= 0:
            raise TimedOut
        return RoundValues(values[self.runs[0]], values[self.runs[1]], start - world.remaining)


@dataclass
class Score:
    false: Counter[str] = field(default_factory=Counter)
    true: Counter[str] = field(default_factory=Counter)
    delays: dict[float, list[float]] = field(default_factory=lambda: {0.10: [], 0.05: []})
    undecided: list[int] = field(default_factory=list)
    same_code: list[int] = field(default_factory=list)
    cleared: list[int] = field(default_factory=list)
    bounded: list[int] = field(default_factory=list)


def simulate(seed: int, nights: int, slowdown_every: int) -> Score:
    dice, score = random.Random(seed), Score()
    world, history, ledger = World(dice), History(), Ledger()
    costs, drift, level = [1.0] * SERIES, 0.0, 0.0
    earlier: deque[list[tuple[Origin, Experiment]]] = deque(maxlen=1)
    hidden: dict[int, tuple[float, int]] = {}
    answers: list[tuple[int, str, int, float]] = []
    for night in range(nights):
        start = START + timedelta(days=night)
        run = Run(id=run_id(start, ""), started=start, preset="nightly", suites=("suite",))
        busy = {*hidden, *(int(s.series.benchmark) for each in ledger.findings if each.is_open for s in each.shifts)}
        if night % slowdown_every == 1 and night < nights - 5:
            series, size = dice.choice(sorted(set(range(SERIES)) - busy)), (0.10, 0.05)[night // slowdown_every % 2]
            costs[series] *= 1 + size
            hidden[series] = size, night
        for _, key, series, size in (each for each in answers if each[0] == night):
            if dice.random() < 0.5:
                costs[series] /= 1 + size
            else:
                decision = Decision(
                    id=f"{night} {key}", time=start, action="accept", about=key, who="", after=ledger.run
                )
                ledger = apply_decisions(ledger, [decision], start.date())
        drift = 0.98 * drift + dice.gauss(0, 0.005)
        if dice.random() < STEPS_A_YEAR / 365:
            level += math.log(dice.uniform(1.1, 1.4)) * (-1 if level > 0 else 1)
        world.commit(run.id, costs)
        world.machines[run.id], world.swing = drift + level, dice.gauss(0, 0.02)

        history = History.merged([history, History.of(world.result(run), "scheduled")])
        background, world.remaining = Background(run.id, ledger, history, history), POLICY.budget
        world.explained.clear()
        last = [each for screenings in earlier for each in screenings]
        experiments = SuiteScreening(background, "suite", last, world, POLICY.minimum_effect).run()
        earlier.append([(history.origins[-1], each) for each in experiments])
        ledger = apply_evidence(ledger, gather(background, run, experiments, POLICY, GivenIds()))

        score.undecided.append(ledger.coverage["suite"].undecided)
        score.bounded.append(ledger.coverage["suite"].bounded)
        score.same_code.append(ledger.coverage["suite"].same_code)
        score.cleared.append(ledger.coverage["suite"].cleared)
        for finding in (each for each in ledger.findings if each.news):
            (score.true if world.is_true(finding, run.id) else score.false)[f"{finding.kind}, {finding.news}"] += 1
            is_slowdown = finding.is_open and finding.is_established
            for series in (int(shift.series.benchmark) for shift in finding.shifts if is_slowdown):
                if series in hidden:
                    size, since = hidden.pop(series)
                    score.delays[size].append(night - since + 1)
                    answers.append((night + dice.randint(1, 7), finding.id, series, size))
    for size, _ in hidden.values():
        score.delays[size].append(math.inf)
    return score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2], help="each is a history of its own")
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--slowdown-every", type=int, default=4, metavar="NIGHTS")
    parser.add_argument("--processes", type=int, default=2)
    asked = parser.parse_args()
    with ProcessPoolExecutor(asked.processes) as pool:
        each_time = ([each] * len(asked.seeds) for each in (asked.nights, asked.slowdown_every))
        scores = list(pool.map(simulate, asked.seeds, *each_time))
    years = len(scores) * asked.nights / 365
    false, true = (
        sum(found, Counter[str]()) for found in zip(*((each.false, each.true) for each in scores), strict=True)
    )
    print(f"{years:.1f} years of {SERIES} series, with a budget of {POLICY.budget:g} s a night")
    print(
        f"A side of a round takes {START_UP} s, and for each case a median of {MEDIAN_CASE} s, a mean of {MEAN_CASE} s"
    )
    print(f"False announcements: {false.total()}, or {false.total() / years:.2f} a year {dict(false)}")
    print(f"True ones: {dict(true)}")
    for size in (0.10, 0.05):
        delays = [delay for each in scores for delay in each.delays[size]]
        shares = ", ".join(
            f"{sum(d <= within for d in delays) / len(delays):.1%} in {within}" for within in (1, 2, 3, 7)
        )
        print(f"{len(delays)} slowdowns of {size:.0%} announced, by nights: {shares}")
    same, cleared, bounded, undecided = (
        statistics.median(n for each in scores for n in getattr(each, name))
        for name in ("same_code", "cleared", "bounded", "undecided")
    )
    print(f"The median night: {same:g} same code, {cleared:g} cleared, {bounded:g} bounded and {undecided:g} undecided")


if __name__ == "__main__":
    main()
