"""The morning message: one structure, rendered as text, as mail and for a chat webhook."""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from nightbench.model.experiment import Culprit
from nightbench.model.finding import Finding, State
from nightbench.model.lines import ChangedLines
from nightbench.model.summary import NightVerdict, SuiteSummary, Summary
from nightbench.model.units import change
from nightbench.report import wording
from nightbench.report.addresses import finding_address
from nightbench.report.lines import IN_A_MESSAGE
from nightbench.report.templating import render

MOST_LISTED = 5
_LONGEST_COMMAND = 1500

Address = Callable[[str], str]
"""Turns a path below reports/ into what a reader can open."""


@dataclass(frozen=True)
class MessageItem:
    title: str
    facts: Sequence[tuple[str, str]] = ()
    link: str = ""
    command: str = ""
    image: str = ""
    lines: Sequence[ChangedLines] = ()


@dataclass(frozen=True)
class MessageSection:
    heading: str
    entries: Sequence[MessageItem]
    more: int = 0


@dataclass(frozen=True)
class Message:
    subject: str
    verdict: NightVerdict
    headline: str
    scope: str
    link: str = ""
    sections: Sequence[MessageSection] = ()
    images: Mapping[str, bytes] = field(default_factory=dict)
    """PNG files, by the name that an item gives."""

    def text(self) -> str:
        return render("message.txt", message=self)

    def html(self) -> str:
        """Whole in itself, for a browser."""
        sources = {name: f"data:image/png;base64,{base64.b64encode(png).decode()}" for name, png in self.images.items()}
        return render("message.html", message=self, sources=sources)

    def mail(self, sender: str, recipients: Sequence[str]) -> EmailMessage:
        mail = EmailMessage()
        # A mail reader would decode "=?utf-8?…?=" in a benchmark's name.
        mail["Subject"] = wording.one_line(self.subject).replace("=?", "= ?")
        mail["From"], mail["To"] = sender, ", ".join(recipients)
        mail["Date"], mail["Message-ID"] = formatdate(usegmt=True), make_msgid(domain="nightbench.invalid")
        mail["Auto-Submitted"] = "auto-generated"
        mail.set_content(self.text(), cte="quoted-printable")
        ids = {name: f"{name}@nightbench.invalid" for name in self.images}
        html = EmailMessage()
        sources = {name: f"cid:{each}" for name, each in ids.items()}
        html.set_content(render("message.html", message=self, sources=sources), subtype="html", cte="quoted-printable")
        for name, png in self.images.items():
            html.add_related(png, "image", "png", cid=f"<{ids[name]}>", disposition="inline", filename=f"{name}.png")
        mail.make_alternative()
        mail.attach(html)
        return mail

    def webhook_payload(self) -> dict[str, object]:
        """As Slack asks: &, < and > escaped, and no markup. Mattermost would also obey a bare @channel."""
        text = f"{self.subject}\n{self.text()}".replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        text = re.sub(r"@(?=(channel|here|everyone|all)\b)", "@\N{ZERO WIDTH SPACE}", text, flags=re.IGNORECASE)
        return {"text": text, "mrkdwn": False, "unfurl_links": False}


def compose(summary: Summary, address: Address, images: Mapping[str, bytes] | None = None) -> Message:
    """`images` are the small plots of new regressions, by finding."""
    images, night = images or {}, address(f"{summary.run}/index.html")
    failed = [
        _failure(name, suite, address(f"{summary.run}/suite-{name}.html"))
        for name, suite in summary.suites.items()
        if suite.went_wrong
    ]
    failed += [MessageItem(wording.one_line(line, 500)) for line in (*summary.problems, *summary.notes)]
    warnings = [
        MessageItem(wording.one_line(line, 600)) for suite in summary.suites.values() for line in suite.warnings
    ]
    new = [
        (each, _regression(each, address, each.id if each.id in images else "", summary.decided_since.get(each.id)))
        for each in summary.listed("new")
    ]
    sections = [
        MessageSection("Failed or missing", failed[: 4 * MOST_LISTED], max(0, len(failed) - 4 * MOST_LISTED)),
        _cut("New regressions", [item for each, item in new if each.news != "traced"]),
        _cut("Causes found", [item for each, item in new if each.news == "traced"]),
        changed := _cut("What changed", [MessageItem(line) for line in wording.what_changed(summary)]),
        *(
            _cut(heading, [_line(each, summary.run, address) for each in summary.listed(listing)])
            for listing, heading in wording.LATER_SECTIONS.items()
        ),
        _cut("Warnings", warnings),
    ]
    sections, scope = [each for each in sections if each.entries], wording.scope(summary)
    if sections == [changed] and not summary.has_news:  # new versions that changed nothing leave a night quiet
        sections, scope = [], f"{scope} Changed: {wording.some(wording.what_changed(summary), 2, '; ')}."
    return Message(wording.subject_line(summary), summary.verdict, summary.headline, scope, night, sections, images)


def _cut(heading: str, entries: Sequence[MessageItem]) -> MessageSection:
    return MessageSection(heading, entries[:MOST_LISTED], max(0, len(entries) - MOST_LISTED))


def _regression(finding: Finding, address: Address, image: str, since: State | None) -> MessageItem:
    facts = [
        ("Got worse" if finding.news == "worsened" else "Change", wording.values(finding.worst)),
        ("Confirmed", wording.evidence(finding)),
        ("Cause", wording.cause(finding)),
    ]
    if image and (points := wording.own_points(finding.worst)):
        facts.insert(1, ("Note", points))
    for culprit in finding.culprits[:1]:
        facts += _link(culprit) + ([] if culprit.lines else wording.grew_most(culprit))
    if earlier := wording.earlier_causes(finding):
        facts.append(("Earlier cause", earlier))
    if others := wording.others(finding):
        names = [wording.one_line(" ".join([*each.case, change(each.ratio)]), 100) for each in others]
        facts.append(("Also", wording.some(names, 3)))
    if since:
        facts.append(("Since then", since))
    link, command = address(finding_address(finding.id)), _command(wording.command(finding))
    return MessageItem(wording.title(finding), facts, link, command, image, finding.lines[:IN_A_MESSAGE])


def _failure(name: str, suite: SuiteSummary, link: str) -> MessageItem:
    facts = [("", wording.one_line(suite.reason or "", 500))]
    for culprit in suite.culprits[:3]:
        facts += [("Cause", wording.one_line(str(culprit))), *_link(culprit)]
    command = _command(suite.culprits[0].command) if suite.culprits else ""
    return MessageItem(f"{name}: {suite.status}", facts, link, command)


def _link(culprit: Culprit) -> list[tuple[str, str]]:
    return [("Commit", culprit.link)] if culprit.link else []


def _command(command: str) -> str:
    if len(command) > _LONGEST_COMMAND:
        return "# The command names many benchmarks, so it is in the report."
    return re.sub(r"[^\S ]|[\x00-\x1f\x7f-\x9f]", "?", command)  # in a glob, ? matches what it replaces


def _line(finding: Finding, run: str, address: Address) -> MessageItem:
    more = f" and {len(others)} more series" if (others := wording.others(finding)) else ""
    age = f", {wording.age(finding, run)}" if finding.is_open else ""
    return MessageItem(
        wording.title(finding) + more,
        [("", f"{wording.values(finding.worst)}{age}. {wording.details(finding)}")],
        address(finding_address(finding.id)),
    )
