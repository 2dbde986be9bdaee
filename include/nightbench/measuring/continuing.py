"""Finds the series that a measurement continues, where its name and parameters alone would start a new one."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from nightbench.model.history import History, Track
from nightbench.model.measurement import Measurement
from nightbench.model.series import SHORTEST_HISTORY, Series, series_id
from nightbench.suites.rules import Rule, earlier_names

_NAMES_SHOWN, _NAMES_TRIED = 3, 20


class EarlierSeries:
    """Those of one suite and testbed."""

    def __init__(self, history: History, suite: str, testbed: str, rules: Sequence[Rule]) -> None:
        self.history, self.suite, self.testbed, self.rules = history, suite, testbed, rules
        self._tracks = [each for each in history.tracks.values() if each.series.suite == suite]
        self._by_name: dict[str, list[Track]] = {}
        for track in sorted(self._tracks, key=lambda each: each.origin(-1).run, reverse=True):
            if track.series.testbed == testbed:
                self._by_name.setdefault(track.series.benchmark, []).append(track)
        self._taken: dict[str, str] = {}
        """By series id: the identity of the measurement that has it tonight."""

    def placed(self, found: Measurement) -> Measurement:
        own = series_id(found, self.suite, self.testbed)
        for key in (*self._continued(found, own), own):
            if self._taken.setdefault(key, found.identity) == found.identity:
                is_plain = key == own and not (key in self.history.series and self.history.series[key].continues)
                return found if is_plain else found.but(continues=key)
        return found.but(continues=series_id(found, self.suite, f"{self.testbed}, again"))  # its name was passed on

    def _continued(self, found: Measurement, own: str) -> Iterator[str]:
        """Ids, the best first."""
        same_name = self._alike(found, found.benchmark)
        yield from (each.id for each, _ in same_name if each.continues and each.parameters == found.parameters)
        for name in earlier_names(found.benchmark, self.rules):
            for each, is_imported in self._alike(found, name):
                # asv's hash of the code holds the name.
                renamed = each.parameters | {key: value for key, value in found.parameters.items() if key == "code"}
                if renamed == found.parameters or (is_imported and _lacks_some(each, found)):
                    yield each.id
        if own not in self.history.tracks:
            yield from (each.id for each, is_imported in same_name if is_imported and _lacks_some(each, found))

    def _alike(self, found: Measurement, name: str) -> list[tuple[Series, bool]]:
        """The series of that name that measure the same, each with whether its newest point was imported."""
        kind = found.metric.name, found.metric.unit, found.version, found.target
        return [
            (each, track.origin(-1).trigger == "import")
            for track in self._by_name.get(name, ())
            if ((each := track.series).metric.name, each.metric.unit, each.version, each.target) == kind
        ]

    def warnings(self, measurements: Sequence[Measurement]) -> Iterator[str]:
        """One if the first nights after an import continue none of its series."""
        origins = [each for each in self.history.origins if each.suite == self.suite]
        last_import = max((each.attempt for each in origins if each.trigger == "import"), default="")
        nights = sum(each.is_night and each.attempt > last_import for each in origins)
        if not last_import or not measurements or nights >= SHORTEST_HISTORY:
            return
        imported = [each.series for each in self._tracks if any(origin.trigger == "import" for origin in each.origins)]
        tonight = [Series.of(each, self.suite, self.testbed) for each in measurements]
        if not imported or {each.id for each in imported} & {each.id for each in tonight}:
            return
        by_name, nearest = {each.benchmark: each for each in tonight}, []
        for name, old in list({each.benchmark: each for each in reversed(imported)}.items())[:_NAMES_TRIED]:
            nearest += [_difference(old, by_name[each]) for each in get_close_matches(name, by_name, 1, 0.5)]
        nearest = nearest or [_difference(imported[0], tonight[0])]
        yield (
            f"{self.suite} continues none of its {len(imported):,} imported series. Nearest: "
            f"{'; '.join(nearest[:_NAMES_SHOWN])}. A rule's `was` joins two names, and `import --testbed` two testbeds."
        )


def _lacks_some(imported: Series, found: Measurement) -> bool:
    """Whether it has only some of the measurement's parameters, as other tools' histories do."""
    lacking = found.parameters.keys() - imported.parameters.keys()
    return imported.parameters.items() <= found.parameters.items() and "preset" not in lacking


def _difference(old: Series, new: Series) -> str:
    def described(each: Series, other: Series) -> str:
        words = [repr(each.benchmark)]
        words += [f"in {each.metric.unit or 'no unit'}"] * (each.metric.unit != other.metric.unit)
        words += [f"with {key}={value}" for key, value in each.parameters.items() if other.parameters.get(key) != value]
        return " ".join(words + [f"on {each.testbed}"] * (each.testbed != other.testbed))

    return f"{described(old, new)} was imported, and {described(new, old)} measured"
