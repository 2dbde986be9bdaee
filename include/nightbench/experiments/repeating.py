"""Checks the suspects that rest on the history, by measuring them again."""

import time
from collections.abc import Sequence

from nightbench.experiments.pairs import rebuilt
from nightbench.experiments.rounds import repeats
from nightbench.findings.suspects import Suspect
from nightbench.measuring.jobs import Bench
from nightbench.model.experiment import Experiment


def repeat_suspects(bench: Bench, suspects: Sequence[Suspect]) -> Experiment:
    context, start, tonight = bench.context, time.monotonic(), suspects[0].tonight
    head = context.store.result(tonight.run, tonight.suite, tonight.attempt).subject
    cases = frozenset(each.case for each in suspects)
    built = rebuilt(bench, head) if head.requirements or head.parts else (bench, bench.configured_subject())
    found = repeats(*built, cases)
    notes = () if len(found) == len(cases) else ("It was not measured again: the budget ran out, or it did not run.",)
    return Experiment(suite=bench.suite.name, head=head, repeats=found, notes=notes, seconds=time.monotonic() - start)
