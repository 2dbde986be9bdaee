"""`nightbench comment`"""

import logging
import os
import re
from pathlib import Path
from typing import Annotated

import typer

from nightbench.cli.terminal import say
from nightbench.model.errors import InputError

log = logging.getLogger(__name__)


def command(
    file: Annotated[Path, typer.Argument(help="What `compare --markdown` printed.")],
    pull_request: Annotated[int, typer.Option(min=1, metavar="NUMBER", help="In GITHUB_REPOSITORY.")],
    name: Annotated[str, typer.Option(help="Each name has a comment of its own.")] = "benchmarks",
) -> None:
    """Post a comparison on a pull request of GitHub, in place of the one before. It uses GITHUB_TOKEN."""
    from nightbench.publishing.pull_request import PullRequest, TokenRefused
    from nightbench.readers.files import content_of, text_of
    from nightbench.readers.reading import Unreadable
    from nightbench.report.comparison import markdown_of_an_error

    if not re.fullmatch(r"[\w. ]+(-[\w. ]+)*", name):
        raise InputError("--name may hold only letters, digits, spaces, dots and single dashes")
    try:
        text = text_of(content_of(file))
    except Unreadable as cause:  # the verdict on an earlier push must not stay
        log.warning("%s: %s", file, cause)
        text = markdown_of_an_error("The comparison ended without a result. The job's log says why.")
    try:
        has_replaced = PullRequest.of(pull_request, os.environ).comment(text, name)
    except TokenRefused as error:
        log.warning("%s, so there is no comment. A fork's token may only read.", error)
        return
    say(f"{'Updated the' if has_replaced else 'Wrote a'} comment on pull request {pull_request}.")
