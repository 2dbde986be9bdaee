"""Stores a revision's rounds as a run at the revision's date, which makes them points of the nightly's series."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from nightbench.experiments.sweep.interleaving import measurements
from nightbench.experiments.sweep.lab import SweepLab
from nightbench.model.experiment import Case
from nightbench.model.measurement import Measurement
from nightbench.model.result import PlaceInHistory, Result
from nightbench.model.run import Run
from nightbench.model.series import series_id
from nightbench.model.subject import Circumstances
from nightbench.model.sweep import DatedRevision, Stint
from nightbench.store import keys


def lacks_points(lab: SweepLab, revision: DatedRevision, stages: Sequence[str]) -> bool:
    held = _held(lab, revision)
    if not held or held.finished < lab.records.since:
        return True
    stints = [stint for stage in stages for stint in lab.records.stints(revision, stage)[:1]]
    return not stints or not _pooled(lab, stints, {}).keys() <= _by_series(held).keys()


def store_points(lab: SweepLab, revision: DatedRevision, stage: str, repeats: Mapping[Case, Sequence[float]]) -> None:
    """A revision has one run, so a later sweep adds its series to those that are there.

    If there was only one round, the `repeats` are samples too. They put right a point that only seemed to stand out.
    """
    record, stints, now = lab.records.revision(revision), lab.records.stints(revision, stage), datetime.now(UTC)
    assert record
    request, store, run, held = lab.sweep.request, lab.records.store, lab.sweep.run_of(revision), _held(lab, revision)
    points = (_by_series(held) if held else {}) | _pooled(lab, stints, repeats if len(stints) == 1 else {})
    # Format 2, so that a version without sweeps refuses the run instead of taking it for a night.
    opened = Run(
        format=2, id=run, started=revision.time, preset=request.preset, trigger="sweep", suites=(request.suite,)
    )
    store.put(keys.run_record(run), opened)
    store.put_result(
        Result(
            run=run,
            suite=request.suite,
            attempt=f"{now:%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:4]}",
            status="ok",
            started=stints[0].started,
            finished=max(stints[-1].started + timedelta(seconds=stints[-1].seconds), lab.records.since),
            testbed=lab.records.testbed,
            subject=record.subject,
            measurements=tuple(points.values()),
            omissions=stints[0].omissions,
            circumstances=Circumstances(
                rebuildable=True, pins_settings=True, pins_python="python" in (record.subject.parts or {})
            ),
            placement=PlaceInHistory(revision=str(revision), time=revision.time),
        )
    )


def _held(lab: SweepLab, revision: DatedRevision) -> Result | None:
    return lab.records.store.results(lab.sweep.run_of(revision)).counted.get(lab.sweep.request.suite)


def _by_series(result: Result) -> dict[str, Measurement]:
    return {series_id(each, result.suite, result.testbed.name): each for each in result.measurements}


def _pooled(lab: SweepLab, stints: Sequence[Stint], repeats: Mapping[Case, Sequence[float]]) -> dict[str, Measurement]:
    pooled: dict[str, Measurement] = {}
    for case, found in (item for stint in stints for item in measurements(lab, stint).items()):
        each = lab.bench.as_point(found).but(samples=(*found.samples, *repeats.get(case, ())))
        key = series_id(each, lab.sweep.request.suite, lab.records.testbed.name)
        pooled[key] = each.but(samples=pooled[key].samples + each.samples) if key in pooled else each
    return pooled
