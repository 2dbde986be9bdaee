"""Mail addresses in the settings."""

import re
from email.utils import formataddr
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator


def _mail_address(text: str) -> str:
    match = re.fullmatch(r"(?:([^<>@\r\n]*)<)?([^\s<>@,]+@[^\s<>@,]+)(?(1)>)", text)
    if not match or not match[2].isascii():
        raise ValueError(f"{text!r} is not a mail address")
    return formataddr(((match[1] or "").strip(' "'), match[2]))


def listed(value: object) -> object:
    """Text with commas becomes a list."""
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


MailAddress = Annotated[str, AfterValidator(_mail_address)]
Recipients = Annotated[tuple[MailAddress, ...], BeforeValidator(listed)]
