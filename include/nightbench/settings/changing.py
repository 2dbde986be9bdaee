"""A suite with some of its settings changed, as one side of a comparison needs it."""

from collections.abc import Mapping
from typing import Any

from pydantic import SecretStr, ValidationError

from nightbench.model.errors import InputError
from nightbench.settings.loading import cause_of, typed_value
from nightbench.settings.spelling import did_you_mean
from nightbench.suites.contract import EMPTY, Suite, SuiteSettings


def with_changes(suite: Suite[Any], changes: Mapping[str, str]) -> Suite[Any]:
    """Values are written as in a variable, and "" removes a setting. `table.key` names one key of a table."""
    section: SuiteSettings = suite.settings.model_copy()
    dropped = {login: "" for key in changes for login in section.logins.get(key, ())}
    for key, text in {**dropped, **changes}.items():
        name, _, inner = (f"spark_conf.{key}" if key.startswith("spark.") else key).partition(".")
        if name not in type(section).model_fields:
            raise InputError(f"{suite.name} has no setting {key!r}; {did_you_mean(name, type(section).model_fields)}")
        value: object = typed_value(text) if text else None
        if inner:
            if not isinstance(table := getattr(section, name), dict):
                raise InputError(f"{suite.name} has no setting {key!r}: {name} has no keys below it")
            value = {each: old for each, old in table.items() if each != inner} | (
                {inner: "" if text == EMPTY else text} if text else {}
            )
        section = _with(section, name, value)
    return type(suite)(suite.name, section)


def _with(section: SuiteSettings, name: str, value: object) -> SuiteSettings:
    field = type(section).model_fields[name]
    if value is None and not field.is_required():
        without = section.model_copy(update={name: field.get_default(call_default_factory=True)})
        without.model_fields_set.discard(name)
        return without
    try:
        section.__pydantic_validator__.validate_assignment(section, name, value)
    except ValidationError as error:
        raise InputError(f"{name}: {cause_of(error.errors()[0])}") from None
    if isinstance(getattr(section, name), SecretStr):
        raise InputError(f"{name} is a secret, which a command line would show: give it to a variant, in a variable")
    return section
