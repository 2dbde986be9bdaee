"""Each finding's own page, and the present state of all findings, which every page shows.

They are kept in a few data files, so that a night with hundreds of findings writes no more than a quiet one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from nightbench.model.document import Value
from nightbench.model.finding import Decision, Explanation, Finding, Ledger, Shift
from nightbench.report import wording
from nightbench.report.site_data import File, data_file
from nightbench.report.templating import render

PARTS = 8

_EVENTS = {
    "suspected": "Suspected",
    "confirmed": "Confirmed",
    "worsened": "Got worse",
    "traced": "The search for its cause ended",
    "recovered": "Back at its baseline",
    "dismissed": "Did not hold up",
    "merged": "Merged into another finding",
    "withdrawn": "Withdrawn",
}


class FindingState(Value):
    label: str
    decision: str = ""
    until: str = ""
    recovered: tuple[str, ...] = ()


class FindingFacts(Value):
    title: str
    cause: str
    evidence: str
    shifts: tuple[tuple[str, str, float, float, str | None], ...]
    """For each series: its id, its first changed run, its baseline, its level, and the run in which it was back."""


class FindingPage(Value):
    state: FindingState
    facts: FindingFacts
    html: str


@dataclass(frozen=True)
class Happening:
    when: str
    text: str
    run: str | None = None
    undone: bool = False


def part_name(number: int) -> str:
    return f"finding-pages-{number}"


def part_of(finding: str) -> int:
    return ord(finding[0]) % PARTS


def finding_page(finding: Finding) -> FindingPage:
    last = finding.decisions[-1] if finding.decisions else None
    return FindingPage(
        state=FindingState(
            label=finding.label,
            decision="".join(wording.decisions(finding)[-1:]),
            until=str(last.until) if last and last.until else "",
            recovered=tuple(each.series.id for each in finding.shifts if each.recovered),
        ),
        facts=FindingFacts(
            title=wording.title(finding),
            cause=wording.cause(finding),
            evidence=finding.evidence,
            shifts=tuple((s.series.id, s.first_run, s.baseline, s.level, s.recovered) for s in finding.shifts),
        ),
        html=render("finding_body.html", finding=finding, timeline=list(timeline(finding)), root=""),
    )


def up_to_date(earlier: Mapping[str, FindingPage], ledger: Ledger) -> dict[str, FindingPage]:
    """An open finding leaves the ledger only if its night is measured again and no longer shows it."""
    gone = FindingState(label="withdrawn", decision="Its night was measured again, and no longer shows it.")
    closed = ("accepted", "resolved", "improvement", "environment")
    kept = {key: page if page.state.label in closed else page.but(state=gone) for key, page in earlier.items()}
    return kept | {each.id: finding_page(each) for each in ledger.findings}


def finding_files(pages: Mapping[str, FindingPage], ledger: Ledger) -> Iterator[File]:
    for number in range(PARTS):
        inside = {key: page.model_dump() for key, page in sorted(pages.items()) if part_of(key) == number}
        yield data_file(part_name(number), inside)
    yield data_file("findings", {key: page.facts.model_dump() for key, page in pages.items()})
    # An empty decision is sent too: it clears one that a night's page shows, and that has been undone since.
    states = {key: {"decision": ""} | page.state.model_dump(exclude_defaults=True) for key, page in pages.items()}
    yield data_file("states", {"findings": states, "excluded": ledger.excluded})


def timeline(finding: Finding) -> Iterator[Happening]:
    decided = finding.decided
    reopened = max((number for number, each in decided.items() if each.action == "reopen"), default=0)
    for number, entry in enumerate(finding.timeline):
        if entry.event in _EVENTS:
            shift = next((each for each in finding.shifts if each.entry == number), finding.worst)
            detail = _explained(finding, entry.explanation, shift) if entry.explanation else entry.remark
            text = _EVENTS[entry.event] + ("" if detail.startswith(_EVENTS[entry.event]) else f". {detail}")
            yield Happening(wording.when(entry.run), text, entry.run, entry.undone)
        elif back := entry.taken_back:
            yield _decided(finding, back.decision, undone=True)
            yield Happening(f"{back.undo.time:%Y-%m-%d %H:%M}", f"Undone by {wording.one_line(back.undo.who)}")
        elif number in decided:
            yield _decided(finding, decided[number], undone=entry.undone or number < reopened)


def _decided(finding: Finding, decision: Decision, *, undone: bool) -> Happening:
    (text,) = wording.decisions(finding.but(decisions=(decision,)))
    return Happening(f"{decision.time:%Y-%m-%d %H:%M}", text, undone=undone)


def _explained(finding: Finding, explanation: Explanation, shift: Shift) -> str:
    then = finding.but(**dict(explanation), shifts=(shift.but(interval=None),))
    return f"{wording.evidence(then)} Cause: {wording.cause(then)}" if then.culprits else wording.evidence(then)
