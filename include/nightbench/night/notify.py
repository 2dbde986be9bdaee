"""Sends a night's message, once to each channel."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parseaddr
from functools import partial

from nightbench.findings.news import Piece, pieces, record_announcements, with_untold_news
from nightbench.model.errors import NightbenchError
from nightbench.model.summary import Receipt, Summary
from nightbench.publishing.delivery import MailServer, NotDelivered, call, webhook_address
from nightbench.publishing.messages import message_of
from nightbench.publishing.setbacks import if_possible, record_delivery
from nightbench.report import wording
from nightbench.report.message import Message
from nightbench.report.summary import for_owners
from nightbench.settings.context import Context
from nightbench.store import keys

log = logging.getLogger(__name__)


def notify(context: Context, summary: Summary) -> dict[str, Receipt]:
    """Return what this call sent, by channel. Every channel is tried before the failure of any is raised."""
    settings, owners = context.settings.notify, context.settings.owners
    if not settings.has_channels:  # where nobody gets a message, the report is the announcement
        unowned = (each for each in summary.findings if not any(s.series.suite in owners for s in each.shifts))
        record_announcements(context.store, summary.run, _news(summary.but(findings=tuple(unowned))))
    # Another night may have announced some of it since the report was written.
    findings = with_untold_news(context.store, summary.findings, summary.run, keep_own=False)
    summary = summary.but(
        findings=tuple(new if old.news else old for old, new in zip(summary.findings, findings, strict=True))
    )
    summary = summary.but(headline=wording.headline(summary))
    steps: list[Callable[[], None]] = []
    sent: dict[str, Receipt] = {}
    if settings.when == "always" or summary.has_news:
        sending = _Sending(context, message_of(context, summary), summary, sent)
        steps += [sending.mail, sending.webhook]
    for suite in sorted(owners.keys() & summary.suites.keys()):
        if (part := for_owners(summary, suite)).has_news:
            steps.append(
                partial(_Sending(context, message_of(context, part), part, sent).mail, f"mail-{suite}", owners[suite])
            )
    # A manual run says nothing about the schedule, which is what the heartbeat watches.
    if (heartbeat := settings.heartbeat_url) and summary.trigger == "scheduled":
        steps.append(lambda: call("heartbeat", heartbeat.get_secret_value()))
    if failure := _try_all(context, steps):
        with if_possible(context):
            record_delivery(context.store, summary.run, failure)
        raise _not_delivered(failure)
    record_delivery(context.store, summary.run, None)
    return sent


def notify_of_no_report(context: Context, which: str, reason: str = "", link: str = "") -> None:
    """There may be no store to keep a receipt in, and the heartbeat stays silent."""
    headline = "This night has no report: it could not begin, or its report could not be stored."
    subject = f"nightbench {datetime.now(UTC):%Y-%m-%d} failed: no report"
    cause = f"{which}. {reason}" if reason else f"{which}: the log of its begin or report task names the cause."
    message = Message(subject, "failed", headline, cause, link)
    sending = _Sending(context, message, None, {})
    if failure := _try_all(context, [sending.mail, sending.webhook]):
        raise _not_delivered(failure)


def _try_all(context: Context, steps: list[Callable[[], None]]) -> str:
    """Return the causes of all that failed."""
    failures = []
    for step in steps:
        try:
            step()
        except NightbenchError as error:
            failures.append(context.explain(error))
    return "; ".join(failures)


def _not_delivered(failure: str) -> NotDelivered:
    return NotDelivered(f"The message was not delivered: {failure}")


def _news(summary: Summary) -> list[Piece]:
    return [piece for finding in summary.announced for piece in pieces(finding, summary.run)]


def _failures(summary: Summary) -> tuple[str, ...] | None:
    return tuple(wording.failures(summary)) if summary.verdict == "failed" else None


@dataclass(frozen=True)
class _Sending:
    context: Context
    message: Message
    summary: Summary | None
    sent: dict[str, Receipt]
    """Filled with the subject and the recipients of each delivery."""

    def mail(self, channel: str = "mail", to: tuple[str, ...] = ()) -> None:
        settings = self.context.settings.notify.model_copy(update={"to": to} if to else {})
        if not settings.to:
            return
        message, receipt = self._due(channel)
        served = receipt.recipients if receipt else ()
        waiting = [address for address in (parseaddr(each)[1] for each in settings.to) if address not in served]
        if not waiting:
            return
        server = MailServer.of(settings, self.context.connections)
        refused = server.send(message.mail(server.sender, settings.to), waiting)
        self._record(channel, message, tuple(each for each in waiting if each not in refused), served)
        if refused:
            raise NotDelivered(f"The mail server refused {', '.join(sorted(refused))}")

    def webhook(self) -> None:
        if address := webhook_address(self.context.settings.notify, self.context.connections):
            message, receipt = self._due("webhook")
            if not receipt:
                call("webhook", address, message.webhook_payload())
                self._record("webhook", message)

    def _due(self, channel: str) -> tuple[Message, Receipt | None]:
        """The message to send, and the channel's receipt if that still stands for it.

        A night that was cleared is sent again, as a correction, if its news or its failures are no longer the same.
        """
        summary, store = self.summary, self.context.store
        if not summary or not (receipt := store.find_intact(keys.receipt(summary.run, channel), Receipt)):
            return self.message, None
        still_true = {str(piece) for finding in summary.findings for piece in pieces(finding, summary.run)}
        same_news = set(map(str, _news(summary))) <= set(receipt.news) <= still_true
        if (
            receipt.subject == self.message.subject
            if receipt.format == 1
            else same_news and receipt.failures == _failures(summary)
        ):
            record_announcements(store, summary.run, _news(summary))  # the last try may have ended before it could
            return self.message, receipt
        return replace(self.message, subject=f"Corrected: {self.message.subject}"), None

    def _record(
        self, channel: str, message: Message, recipients: tuple[str, ...] = (), served: tuple[str, ...] = ()
    ) -> None:
        log.info("Sent the message by %s", channel)
        if summary := self.summary:
            receipt = Receipt(
                time=datetime.now(UTC),
                subject=self.message.subject,
                recipients=(*served, *recipients),
                failures=_failures(summary),
                news=tuple(map(str, _news(summary))),
            )
            self.sent[channel] = receipt.but(subject=message.subject, recipients=recipients)
            self.context.store.put(keys.receipt(summary.run, channel), receipt)
            record_announcements(self.context.store, summary.run, _news(summary))
