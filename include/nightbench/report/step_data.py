"""The steps and levels as the site's scripts get them: worked out and put into words, so that they only draw."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from nightbench.model.history import History, Track
from nightbench.model.series import Series
from nightbench.model.step import SeriesStep
from nightbench.model.units import change, quantity

Steps = Mapping[str, Sequence[SeriesStep]]
"""By series, oldest first."""


def steps_content(history: History, steps: Steps) -> dict[str, object]:
    shown = {key: [_shown(each, history.series[key]) for each in found] for key, found in steps.items()}
    return {"until": max(history.runs, default=""), "series": shown}


def _shown(step: SeriesStep, series: Series) -> dict[str, object]:
    unit = series.metric.unit
    optional = {
        "link": step.cause and step.cause.link,
        "finding": step.finding,
        "isRecovery": step.is_recovery,
        "sweeps": step.sweeps,
        "again": step.again,
    }
    return {
        "run": step.run,
        "nights": step.nights,
        "size": change(step.after / step.before if step.before else None),
        "values": f"{quantity(step.before, unit)} → {quantity(step.after, unit)}",
        "height": round(step.height, 4),
        "direction": "worse" if step.rises == (series.metric.better == "lower") else "better",
        "cause": step.cause.text if step.cause else "",
        "evidence": step.evidence,
        "isSettled": step.is_settled,
    } | {name: value for name, value in optional.items() if value}


def levels(track: Track, steps: Sequence[SeriesStep], has_swept: bool) -> list[tuple[int, float]]:
    """The first point of each level, with its value. Nights that follow a sweep's points have a level of their own."""
    starts = {track.place_of(run) for step in steps for run in (step.run, *step.again)}
    if has_swept:
        starts.add(next((at for at, origin in enumerate(track.origins) if origin.trigger != "sweep"), 0))
    return [(start, track.level(start, end)) for start, end in pairwise(sorted({0, *starts, len(track)}))]
