"""The history as files for the site's scripts: a catalog of all series, and their points in a few parts.

A page that is opened from a folder may load scripts but no JSON, so each file is JSON inside one function call.
"""

import base64
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nightbench.model.document import digest
from nightbench.model.history import Floats, History, Origin, Track
from nightbench.model.subject import version_changes
from nightbench.model.sweep import Sweep
from nightbench.report.sweep import revision_of
from nightbench.report.trends import sparkline

File = tuple[str, bytes]
Detector = Callable[[Floats], list[int]]

MOST_PARTS = 16
_POINTS_A_PART = 20_000
_CALL = b"nightbenchData("


def data_path(name: str) -> str:
    return f"data/{name}.js"


def data_file(name: str, content: object) -> File:
    return data_path(name), _CALL + json.dumps([name, content], separators=(",", ":")).encode() + b");\n"


def tabs_file(*, clusters: bool) -> File:
    return data_file("tabs", {"clusters": clusters})


def content_of(file: bytes) -> Any:
    """What `data_file` was given. Raises ValueError if the file is damaged."""
    _, content = json.loads(file.removeprefix(_CALL).removesuffix(b");\n"))
    return content


def history_files(
    history: History, excluded: Collection[str], sweeps: Iterable[Sweep], detect: Detector
) -> Iterator[File]:
    """The parts, and then the catalog that names them. Series that are seen together are mostly in one part."""
    sources: dict[tuple[str, str], list[Origin]] = {}
    for origin in history.origins:
        sources.setdefault((origin.suite, origin.testbed), []).append(origin)
    numbers = {key: number for number, key in enumerate(sources)}
    places = {id(origin): place for origins in sources.values() for place, origin in enumerate(origins)}
    counts = [np.array([origin.run not in excluded for origin in origins]) for origins in sources.values()]
    tracks = sorted(history.tracks.values(), key=lambda track: (track.series.title, track.series.id))
    stamp = digest([(each.run, each.suite, each.attempt) for each in history.origins])
    total, before = sum(map(len, tracks)), 0
    parts: list[dict[str, object]] = [{} for _ in range(min(MOST_PARTS, total // _POINTS_A_PART + 1))]
    entries = []
    for track in tracks:
        source, part = numbers[track.series.suite, track.series.testbed], before * len(parts) // total
        runs = np.array([places[id(origin)] for origin in track.origins])
        parts[part][track.series.id] = _points(track, runs)
        entries.append(_entry(track, runs, counts[source][runs], detect) | {"source": source, "part": part})
        before += len(track)
    for number, series in enumerate(parts):
        yield data_file(f"points-{number}", {"stamp": stamp, "series": series})
    described = [_source(history, origins) for origins in sources.values()]
    yield data_file("catalog", {"stamp": stamp, "sources": described, "series": entries, "steps": _steps(sweeps)})


def _points(track: Track, runs: NDArray[np.int_]) -> dict[str, object]:
    """Each point's run, as a place in its source, and its three figures. A block of runs needs only its first."""
    is_block = runs[-1] - runs[0] == len(runs) - 1
    figures = np.clip(track.figures, -3e38, 3e38).astype("<f4")
    return {
        "runs": int(runs[0]) if is_block else runs.tolist(),
        "figures": base64.b64encode(figures.tobytes()).decode(),
    }


def _entry(track: Track, runs: NDArray[np.int_], counts: NDArray[np.bool_], detect: Detector) -> dict[str, object]:
    series, metric = track.series, track.series.metric
    if counts.any():
        track, runs = Track(series, track.origins[counts], track.figures[counts]), runs[counts]
    is_rate = metric.better == "higher" and track.values.all()
    changes = detect(1 / track.values if is_rate else track.values)  # plateaus are looked for upwards
    levels = [float(np.median(track.values[start:end])) for start, end in pairwise([0, *changes, len(track)])]
    return {
        "id": series.id,
        "benchmark": series.benchmark,
        "metric": metric.name,
        "unit": metric.unit,
        "better": metric.better,
        "judged": metric.alerts,
        "target": series.target.name,
        "label": series.target.label,
        "parameters": series.parameters,
        "version": series.version,
        "latest": float(track.values[-1]),
        "last": int(runs[-1]),
        "count": len(track),
        "spark": sparkline(track),
        "changes": [
            (int(runs[at - 1]), int(runs[at]), *pair) for at, pair in zip(changes, pairwise(levels), strict=True)
        ],
    }


def _source(history: History, origins: Sequence[Origin]) -> dict[str, object]:
    """The runs of one suite on one testbed. Each has only the versions that differ from the run before."""
    keys = ["", *(origin.versions for origin in origins)]
    versions = {
        place: {
            each.package: each.head for each in version_changes(history.versions.get(old, {}), history.versions[new])
        }
        for place, (old, new) in enumerate(pairwise(keys))
        if old != new
    }
    return {
        "suite": origins[0].suite,
        "testbed": origins[0].testbed,
        "runs": [origin.run for origin in origins],
        "versions": versions,
        "imported": [place for place, origin in enumerate(origins) if origin.trigger == "import"],
        "swept": {
            place: (origin.revision, f"{origin.measured:%Y-%m-%d}")
            for place, origin in enumerate(origins)
            if origin.measured
        },
    }


def _steps(sweeps: Iterable[Sweep]) -> list[dict[str, object]]:
    """What sweeps have confirmed. Of two that confirmed the same, the later one counts."""
    found = {
        (sweep.request.suite, sweep.request.preset, step.after.key, each.case): {
            "suite": sweep.request.suite,
            "testbed": sweep.testbed,
            "smoke": sweep.scope == "smoke",
            "revision": str(step.after),
            "cause": revision_of(step),
            "benchmark": each.benchmark,
            "metric": each.metric,
            "before": each.base,
            "after": each.head if each.ratio is None else each.base * each.ratio,
        }
        for sweep in sorted(sweeps, key=lambda sweep: sweep.started)
        for step in sweep.steps
        for each in step.comparisons
    }
    return list(found.values())
