"""The history as files for the site's scripts: a catalog of all series, and their points in a few parts.

A page that is opened from a folder may load scripts but no JSON, so each file is JSON inside one function call.
"""

import base64
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nightbench.model.document import digest
from nightbench.model.history import History, Origin, Track
from nightbench.model.step import SeriesStep
from nightbench.model.subject import short_hashes, version_changes
from nightbench.report.families import families
from nightbench.report.revision_axis import revision_axis
from nightbench.report.step_data import Steps, levels, steps_content
from nightbench.report.trends import sparkline

File = tuple[str, bytes]

MOST_PARTS = 16
_POINTS_A_PART = 20_000
_CALL = b"nightbenchData("


def data_path(name: str) -> str:
    return f"data/{name}.js"


def data_file(name: str, content: object) -> File:
    return data_path(name), _CALL + json.dumps([name, content], separators=(",", ":")).encode() + b");\n"


def tabs_file(*, clusters: bool, sweeps: bool = False) -> File:
    return data_file("tabs", {"clusters": clusters, "sweeps": sweeps})


def content_of(file: bytes) -> Any:
    """What `data_file` was given. Raises ValueError if the file is damaged."""
    _, content = json.loads(file.removeprefix(_CALL).removesuffix(b");\n"))
    return content


def site_data_files(history: History, excluded: Collection[str], steps: Steps) -> Iterator[File]:
    """The steps, the parts, and then the catalog that names them. Series seen together are mostly in one part."""
    sources: dict[tuple[str, str], list[Origin]] = {}
    for origin in history.origins:
        sources.setdefault((origin.suite, origin.testbed), []).append(origin)
    numbers = {key: number for number, key in enumerate(sources)}
    places = [{origin.run: place for place, origin in enumerate(origins)} for origins in sources.values()]
    counts = [np.array([origin.run not in excluded for origin in origins]) for origins in sources.values()]
    tracks = sorted(history.tracks.values(), key=lambda track: (track.series.title, track.series.id))
    stamp = digest([(each.run, each.suite, each.attempt) for each in history.origins])
    total, before = sum(map(len, tracks)), 0
    parts: list[dict[str, object]] = [{} for _ in range(min(MOST_PARTS, total // _POINTS_A_PART + 1))]
    related = {
        key: {"family": number, "arguments": arguments}
        for number, members in enumerate(families(each.series for each in tracks))
        for key, arguments in members.items()
    }
    entries = []
    for track in tracks:
        source, part = numbers[track.series.suite, track.series.testbed], before * len(parts) // total
        runs = np.array([places[source][origin.run] for origin in track.origins])
        parts[part][track.series.id] = _points(track, runs)
        entry = _entry(track, runs, counts[source][runs], steps.get(track.series.id, ()), bool(history.swept_runs))
        entries.append(entry | related.get(track.series.id, {}) | {"source": source, "part": part})
        before += len(track)
    yield data_file("steps", steps_content(history, steps))
    for number, series in enumerate(parts):
        yield data_file(f"points-{number}", {"stamp": stamp, "series": series})
    described = [_source(history, origins) for origins in sources.values()]
    yield data_file("catalog", {"stamp": stamp, "sources": described, "series": entries})


def _points(track: Track, runs: NDArray[np.int_]) -> dict[str, object]:
    """Each point's run, as a place in its source, and its three figures. A block of runs needs only its first."""
    is_block = runs[-1] - runs[0] == len(runs) - 1
    figures = np.clip(track.figures, -3e38, 3e38).astype("<f4")
    return {
        "runs": int(runs[0]) if is_block else runs.tolist(),
        "figures": base64.b64encode(figures.tobytes()).decode(),
    }


def _entry(
    track: Track, runs: NDArray[np.int_], counts: NDArray[np.bool_], steps: Sequence[SeriesStep], has_swept: bool
) -> dict[str, object]:
    series, metric = track.series, track.series.metric
    if counts.any():
        track, runs = Track(series, track.origins[counts], track.figures[counts]), runs[counts]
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
        "levels": [(int(runs[at]), value) for at, value in levels(track, steps, has_swept)],
    }


def _source(history: History, origins: Sequence[Origin]) -> dict[str, object]:
    """The runs of one suite on one testbed. Each has only the versions that differ from the run before."""
    keys = ["", *(origin.versions for origin in origins)]
    versions = {
        place: {
            each.package: each.head and short_hashes(each.head)
            for each in version_changes(history.versions.get(old, {}), history.versions[new])
        }
        for place, (old, new) in enumerate(pairwise(keys))
        if old != new
    }
    return {
        "suite": origins[0].suite,
        "testbed": origins[0].testbed,
        "runs": [origin.run for origin in origins],
        "versions": versions,
        "revisions": asdict(revision_axis(history, origins)),
        "imported": [place for place, origin in enumerate(origins) if origin.trigger == "import"],
        "swept": {
            place: (origin.revision, f"{origin.measured:%Y-%m-%d}")
            for place, origin in enumerate(origins)
            if origin.measured
        },
    }
