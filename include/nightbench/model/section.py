"""What the sections of nightbench.toml are made of. Each package declares its own section from these."""

import os
import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationInfo

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class FromEnvironment(str):
    """A value that came from an environment variable, not from the settings file."""


def parse_duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)?\s*", value)
    if not match:
        raise ValueError(f"{value!r} is not a duration: write seconds, or a number with ms, s, m, h or d")
    return float(match[1]) * _SECONDS_IN[match[2] or "s"]


def absolute_path(value: object, info: ValidationInfo) -> object:
    """Make a path absolute. It starts at the settings file, or at the working folder if the environment gave it."""
    if not isinstance(value, str | Path):
        return value
    if not str(value).strip():
        raise ValueError("it is empty")
    if "://" in str(value):
        if urlsplit(str(value)).password:
            raise ValueError("the address holds a password, which would be stored: give the login apart from it")
        return str(value)
    base = Path.cwd() if isinstance(value, FromEnvironment) or not info.context else info.context["folder"]
    return os.path.normpath(base / Path(value).expanduser())


def _only_from_environment(value: object, info: ValidationInfo) -> object:
    if info.context and not isinstance(value, FromEnvironment):
        raise ValueError("it is a secret: set it in the environment, not in the file")
    return value


Duration = Annotated[float, BeforeValidator(parse_duration), Field(ge=0)]
"""Seconds. The settings may also say "90s", "30m" or "2h"."""

Location = Annotated[str, BeforeValidator(absolute_path)]
"""An absolute path or glob, or an address such as s3://bucket/prefix."""

LocalPath = Annotated[Path, BeforeValidator(absolute_path)]

Secret = Annotated[SecretStr, BeforeValidator(_only_from_environment)]
