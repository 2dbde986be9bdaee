"""The settings that are parts of a subject, in a form that is safe to store.

A value that may hold a secret is stored as a fingerprint, which shows that it changed and not what it is.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from nightbench.harness.caches import WillNotBuild
from nightbench.model.credentials import secrets_in
from nightbench.model.document import digest
from nightbench.model.redaction import SHORTEST_SECRET, without_login
from nightbench.model.run import Preset
from nightbench.model.subject import HIDDEN, Package, setting_pin
from nightbench.settings.context import Context
from nightbench.settings.loading import PREFIX
from nightbench.suites.contract import SubjectSettings, Suite, SuiteSettings

_SWITCH, _AMOUNT = re.compile(r"on|off|true|false|yes|no|0|1", re.IGNORECASE), re.compile(r"\d{1,7}")
"""Names such as USE_AUTH and MAX_TOKENS only sound like secrets. A number is hidden all the same."""
_NOT_MEASURED = {"subject", "footprints", "instructions", "enabled", "timeout", "retries", "notify", "queue", "testbed"}
_FOLDER = "settings"
"""In the home: the hidden values that earlier subjects are built with."""


def stored_parts(context: Context, suite: Suite[Any]) -> dict[str, str]:
    """By key. A setting that is nothing but a secret is no part: every subject gets today's value."""
    parts = suite.settings.parts() if isinstance(suite.settings, SubjectSettings) else {}
    stored = {key: _stored(context, key, text) for key, text in parts.items()}
    return {key: text for key, text in stored.items() if text}


def as_parts(values: Mapping[str, str]) -> dict[str, Package]:
    """Stored values as a subject's parts, under the names that reports give them."""
    return {
        "build command" if key == "build" else key.removeprefix("spark_conf."): Package(
            version=text, pin=setting_pin(key, text)
        )
        for key, text in values.items()
    }


def real_value(context: Context, suite: Suite[Any], key: str, stored: str) -> str:
    """The value of a part that was stored so."""
    if not stored.startswith(HIDDEN):
        return stored
    for each in (suite, context.settings.suite(suite.name)):
        if stored_parts(context, each).get(key) == stored:
            return str(each.settings.parts()[key])
    try:
        text = _file(context, stored).read_text(encoding="utf-8")
    except (OSError, ValueError):
        raise WillNotBuild(
            f"Its `{key}` had another value, which this worker has not kept, since it may hold a secret"
        ) from None
    context.earlier_values.add(text)
    return text


def _stored(context: Context, key: str, text: str) -> str | None:
    known = (each for each in context.known_secrets if len(each) >= SHORTEST_SECRET)
    named = {each for each in (*secrets_in({key: text}), *known) if each in text and not _SWITCH.fullmatch(each)}
    held = {each for each in named if not _AMOUNT.fullmatch(each)}
    if text in held:
        return None
    if not named and context.redact(text) == text:
        return text
    masked = text
    for secret in sorted(held, key=len, reverse=True):  # or each new token would be a new subject
        masked = masked.replace(secret, "***")
    stored = _fingerprint(key, masked)
    is_from_a_variable = any(text in value for name, value in os.environ.items() if name.startswith(PREFIX))
    if not held and not is_from_a_variable and not (file := _file(context, stored)).exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.with_suffix(".new").write_text(text, encoding="utf-8")
        file.with_suffix(".new").replace(file)
    return stored


@cache
def _fingerprint(key: str, text: str) -> str:
    """Short and slow to make, so that it is of no use for guessing."""
    return HIDDEN + hashlib.scrypt(text.encode(), salt=key.encode(), n=2**14, r=8, p=1, dklen=4).hex()


def _file(context: Context, stored: str) -> Path:
    return context.settings.home / _FOLDER / bytes.fromhex(stored.removeprefix(HIDDEN)).hex()


def measured_settings(suite: Suite[Any]) -> tuple[str, dict[str, object]]:
    """All that decides what a suite measures, besides its subject."""
    section: SuiteSettings = suite.settings
    parts = section.parts() if isinstance(section, SubjectSettings) else {}
    part_keys = section.part_keys if isinstance(section, SubjectSettings) else ()
    own: dict[str, object] = {}
    for key, value in section:
        if key not in (*_NOT_MEASURED, *part_keys):
            own[key] = without_login(value) if isinstance(value, str) else value
        elif isinstance(value, dict) and (rest := {k: v for k, v in value.items() if f"{key}.{k}" not in parts}):
            own[key] = rest
    return suite.family, own


def measured_work(suite: Suite[Any], preset: Preset) -> str:
    """A digest of those settings and the preset, as far as they set the work. Rules only judge it."""
    family, own = measured_settings(suite)
    work = {key: value for key, value in own.items() if key != "rules"}
    return digest(family, preset if suite.scales_with_preset else "any", work)
