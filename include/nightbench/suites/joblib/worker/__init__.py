"""Measures joblib under the subject's interpreter.

This process only imports and forks. Each figure comes from a copy of it, so none depends on what ran before.
"""

from __future__ import annotations

import gc
import shutil
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from .runner import run_workload
from .trial import Trial

if TYPE_CHECKING:
    from nightbench.harness.probe import Probe


def main(probe: Probe) -> None:
    gc.freeze()
    folder = Path(probe.request["folder"])
    _empty(folder)  # of what a process that crashed has left
    trials = [Trial(probe, case, folder) for case in probe.request["cases"]]
    for dataset, of_dataset in groupby(trials, lambda trial: trial.dataset["name"]):
        probe.send("progress", of=dataset)
        if dataset.startswith("nifti"):
            with suppress(ImportError):  # each trial says so
                import_module("nibabel")  # once, not in every copy
        run = partial(_run_trials, probe, [each for each in of_dataset if not probe.is_done(each.benchmark)], folder)
        if probe.request["is_paired"]:
            probe.apart(dataset, run)
        else:
            run()
    for family, cases in groupby(probe.request["workloads"], lambda case: case["family"]):
        probe.send("progress", of=family)
        for case in probe.each(cases, itemgetter("benchmark")):
            probe.apart(case["benchmark"], partial(run_workload, probe, case))
            _empty(folder)


def _run_trials(probe: Probe, trials: list[Trial], folder: Path) -> None:
    """Those of one dataset. A paired round makes it once, since it is the same for both sides."""
    if probe.request["is_paired"] and len(trials) > 1:
        trials[0].build_for_all(trials)
    for _, sharing_a_file in groupby(trials, lambda trial: trial.compress):
        for trial in probe.each(sharing_a_file, attrgetter("benchmark")):
            all(probe.apart(trial.benchmark, partial(trial.guarded, step)) for step in trial.steps())
        _empty(folder)


def _empty(folder: Path) -> None:
    for each in folder.iterdir():
        if each.is_dir():
            shutil.rmtree(each)
        else:
            each.unlink()
