"""A night's message, with its links and pictures."""

from contextlib import suppress
from urllib.parse import urlsplit

from nightbench.model.errors import NotStored
from nightbench.model.summary import Summary
from nightbench.report.message import MOST_LISTED, Message, compose
from nightbench.settings.context import Context
from nightbench.store import keys


def report_address(context: Context, path: str) -> str:
    base = context.settings.notify.base_url
    file = urlsplit(path).path
    return base + path if base else context.store.objects.address(keys.REPORTS + file) + path.removeprefix(file)


def message_of(context: Context, summary: Summary) -> Message:
    images = {}
    for finding in summary.listed("new")[:MOST_LISTED]:
        with suppress(NotStored):  # only those that the team's message shows have a plot
            images[finding.id] = context.store.objects.read(keys.finding_plot(summary.run, finding.id))
    return compose(summary, lambda path: report_address(context, path), images)
