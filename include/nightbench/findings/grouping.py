"""Which of a night's changes form one finding, and which id that has."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import dataclass, field

from nightbench.findings.environment import ABOUT_AS_LARGE, is_part_of
from nightbench.findings.folding import is_provisional
from nightbench.findings.rulings import Ruling
from nightbench.model.document import digest
from nightbench.model.experiment import Culprit
from nightbench.model.finding import Evidence, Finding, Ledger, Shift


@dataclass(frozen=True)
class GivenIds:
    """What earlier analyses of the same night decided."""

    by_series: Mapping[str, str] = field(default_factory=dict)
    in_use: Set[str] = frozenset()
    """Those that a decision or a message refers to. Such a finding takes in no other series."""


def id_key(shift: Shift, evidence: Evidence) -> str:
    """The key of `GivenIds.by_series`. A series can be past its limit and have slowed down on the same night."""
    return shift.series.id + (" limit" if evidence == "limit" else "")


def group(before: Ledger, run: str, rulings: Iterable[Ruling], given: GivenIds) -> list[tuple[str, list[Ruling]]]:
    """Each finding's id with its rulings, largest first. Established ones choose first, so they inherit the ids."""
    findings = {each.id: each for each in sorted(before.findings, key=lambda each: (each.opened, each.id))}
    suspicions = {s.series.id: key for key, each in findings.items() if is_provisional(each) for s in each.shifts}
    confirmed = {
        s.series.id: key
        for key, each in findings.items()
        if each.is_open and each.is_established and each.evidence != "limit"
        for s in each.unrecovered
    }

    def earlier_ids(ruling: Ruling) -> list[str]:
        series, is_regression = id_key(ruling.suspect.shift, ruling.evidence), ruling.suspect.kind == "regression"
        ids = filter(None, [given.by_series.get(series), suspicions.get(series) if is_regression else None])
        return [key for key in ids if key not in findings or (is_regression and is_provisional(findings[key]))]

    groups: dict[tuple[str | None, Hashable], list[Ruling]] = defaultdict(list)
    for ruling in sorted(rulings, key=lambda each: (not each.is_established, -each.suspect.shift.size)):
        suspect = ruling.suspect
        worsens = (
            confirmed.get(id_key(suspect.shift, ruling.evidence))
            if ruling.is_established and suspect.kind == "regression"
            else None
        )
        apart = [
            key for key in earlier_ids(ruling) if key in given.in_use or (key in findings and findings[key].decisions)
        ]
        cause: Hashable = (
            suspect.tonight.suite,
            suspect.good.versions,
            suspect.first.versions,
            ruling.evidence == "limit",
            suspect.shift.series.metric.role == "failure",
        )
        if ruling.culprit and not suspect.shift.searched_from:
            cause = _cause(ruling.culprit)
        elif suspect.kind == "environment":
            cause = suspect.tonight.testbed, suspect.shift.is_worse
        groups[worsens, (suspect.kind, ruling.is_established, cause, *apart[:1])].append(ruling)

    named: list[tuple[str, list[Ruling]]] = []
    for (worsens, _), members in groups.items():
        taken = {key for key, _ in named}
        inherited = sorted({key for each in members for key in earlier_ids(each)} - taken)
        in_use = [key for key in inherited if key in given.in_use or (key in findings and findings[key].decisions)]
        joins = (key for key, each in findings.items() if _takes_in(each, members))
        first = min(each.suspect.shift.series.id for each in members)
        fresh = (digest(run, first, *["again"] * tries, length=8) for tries in itertools.count())
        unused = (key for key in fresh if key not in {*taken, *findings, *given.by_series.values()})
        named.append((worsens or next(itertools.chain(in_use, joins, inherited, unused)), members))
    return named


def _cause(culprit: Culprit) -> Hashable:
    return culprit.package, culprit.step or culprit.base


def _takes_in(known: Finding, members: list[Ruling]) -> bool:
    """Whether these changes are a part of the known finding that took longer to show, and so are no news."""
    lead, shifts = members[0], [each.suspect.shift for each in members]
    is_settled = (known.is_established and known.state != "resolved") or known.state == "accepted"
    if not (is_settled and lead.is_established and known.kind == lead.suspect.kind):
        return False
    if "limit" in (known.evidence, lead.evidence):
        return False
    if known.kind == "environment":
        return any(is_part_of(known, each) for each in shifts)
    largest = max(each.size for each in known.shifts)
    if shifts[0].size > (largest if known.decisions else largest**ABOUT_AS_LARGE):
        return False
    if {each.series.id for each in shifts} & {each.series.id for each in known.shifts}:
        return False
    if known.decisions and any(each.first_run > known.decisions[0].position for each in shifts):
        return False  # nobody decided about a slowdown that began afterwards
    if known.culprits and lead.culprit and not (known.worst.searched_from or shifts[0].searched_from):
        return (known.is_open or known.kind == "improvement") and _cause(lead.culprit) in map(_cause, known.culprits)
    starts = {(each.series.suite, each.first_run) for each in known.shifts}
    return (shifts[0].series.suite, shifts[0].first_run) in starts
