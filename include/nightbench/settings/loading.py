"""Reads the settings, and turns any mistake in them into one line that names it."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from nightbench.model.errors import InputError
from nightbench.model.mail import listed
from nightbench.model.os_errors import explained
from nightbench.model.section import FromEnvironment
from nightbench.readers.files import decoded
from nightbench.readers.reading import Unreadable
from nightbench.settings.notify import NotifySettings
from nightbench.settings.schema import Settings
from nightbench.settings.spelling import did_you_mean, nearest
from nightbench.store.keys import RESERVED_NAMES
from nightbench.suites.contract import SuiteSettings
from nightbench.suites.registry import BUILT_IN, DECLARED_BY, FaultySettings, registered

FILE_NAME = "nightbench.toml"
PREFIX = "NIGHTBENCH_"
LARGEST_FILE = 1_000_000

STEPS = ("begin", "analyse", "confirm", "report", "notify", "verdict")
"""The tasks of a night that are not suites."""

_KEYS = [key for key in Settings.model_fields if key != "file"]

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")

_SECTIONS = ("s3", "airflow", "analysis", "notify", "prune", "suites", "clusters")

M = TypeVar("M", bound=BaseModel)
Tree = dict[str, Any]


def find_settings(environ: Mapping[str, str] = os.environ) -> Path | None:
    if named := environ.get(f"{PREFIX}CONFIG"):
        return Path(named).expanduser().absolute()
    return Path(FILE_NAME).absolute() if Path(FILE_NAME).exists() else None


def load_settings(environ: Mapping[str, str] = os.environ, fallback: Path | None = None) -> Settings:
    """The environment wins over the file. `fallback` is the file to read if the usual places have none."""
    file = find_settings(environ) or fallback
    tree = _read(file) if file else {}
    if "file" in tree:
        raise InputError(f"{file}: unknown setting 'file'; {did_you_mean('file', _KEYS)}")
    _override(tree, environ)
    declared = tree.pop("suites", {})
    if not isinstance(declared, dict):
        raise InputError(f"{file or PREFIX + 'SUITES'}: suites must be tables, such as [suites.joblib]")
    defaults: Tree = {name: {} for name in BUILT_IN | registered()}
    suites = dict(each for name, table in (defaults | declared).items() for each in _with_variants(name, table, file))
    return _validate(Settings, {"home": ".nightbench", **tree}, file, ()).model_copy(
        update={"file": file, "suites": suites}
    )


def sound_settings(environ: Mapping[str, str] = os.environ) -> Settings:
    """What is left without the keys and suites that hold a mistake. One in `[airflow]`, or in the syntax, is raised."""
    file, tree = _tree_despite_notify(environ)
    tree["notify"] = _sound_notify(tree, file)
    declared, kept = tree.pop("suites", {}), {"home": ".nightbench", "airflow": tree.pop("airflow", {})}
    for key in tree.keys() - {"file"}:
        if nearest(key, _KEYS) == "airflow":
            _validate(Settings, kept | {key: tree[key]}, file, ())
        with suppress(InputError):
            _validate(Settings, kept | {key: tree[key]}, file, ())
            kept[key] = tree[key]
    suites: dict[str, SuiteSettings] = {}
    tables: Tree = {name: {} for name in BUILT_IN | registered()} | (declared if isinstance(declared, dict) else {})
    for name, table in tables.items():
        try:
            suites |= dict(_with_variants(name, table, file))
        except InputError as error:
            if _NAME.fullmatch(name) and name not in (*STEPS, *RESERVED_NAMES):
                suites[name] = FaultySettings(fault=str(error), retries=0)
    return _validate(Settings, kept, file, ()).model_copy(update={"file": file, "suites": suites})


def is_sure_of_its_store(environ: Mapping[str, str] = os.environ) -> bool:
    """Whether `sound_settings` has left out nothing that may say where the store is."""
    file, tree = _tree_despite_notify(environ)
    about_it = {key: value for key, value in tree.items() if nearest(key, _KEYS) in ("store", "home", "s3")}
    try:
        _validate(Settings, {"home": ".nightbench", **about_it}, file, ())
    except InputError:
        return False
    return True


def _tree_despite_notify(environ: Mapping[str, str]) -> tuple[Path | None, Tree]:
    """The file with its overrides, but for those of `[notify]` that are no setting."""
    file = find_settings(environ)
    tree = _read(file) if file else {}
    of_notify = sorted(name for name in environ if name.startswith(f"{PREFIX}NOTIFY"))
    _override(tree, {name: text for name, text in environ.items() if name not in of_notify})
    for name in of_notify:
        with suppress(InputError):
            _override(tree, {name: environ[name]})
    return file, tree


def _sound_notify(tree: Tree, file: Path | None) -> Tree:
    """All of `[notify]` that can still carry the news of its own mistake. A misspelt key counts as the nearest."""
    tables = [tree[key] for key in sorted(tree, key="notify".__eq__) if nearest(key, _KEYS) == "notify"]
    given = {key: value for table in tables if isinstance(table, dict) for key, value in table.items()}

    def is_sound(key: str, value: object) -> bool:
        with suppress(InputError):
            return bool(_validate(NotifySettings, {key: value}, file, ()))
        return False

    kept = {}
    for key, value in given.items():
        meant = nearest(key, NotifySettings.model_fields, cutoff=0.75) or key
        if meant == "to" and isinstance(addresses := listed(value), list):
            value = [each for each in addresses if is_sound("to", [each])]
        if (meant == key or meant not in given) and is_sound(meant, value):
            kept[meant] = value
    return kept


def with_suite(settings: Settings, name: str, table: Tree) -> Settings:
    """With a suite that no file declares."""
    return settings.model_copy(update={"suites": settings.suites | dict(_with_variants(name, table, None))})


def _with_variants(name: str, table: object, file: Path | None) -> Iterator[tuple[str, SuiteSettings]]:
    """A suite's settings, then its variants'. A mistake in a variant fails that variant alone."""
    kind, variants = _section_type(name, table, file), table.pop("variants", {}) if isinstance(table, dict) else {}
    if kind is DECLARED_BY["command"].settings_type and isinstance(table, dict) and "runner" in table:
        fault = f"{file or 'The settings'}: suites.{name} has both `runner` and `command`: keep one of them"
        yield name, FaultySettings(fault=fault, enabled=table.get("enabled") is not False, retries=0)
        return
    yield name, (section := _validate(kind, table, file, ("suites", name)))
    assert isinstance(table, dict)
    if not isinstance(variants, dict) or not all(isinstance(each, dict) for each in variants.values()):
        raise InputError(f"{file or 'The settings'}: variants must be tables, such as [suites.{name}.variants.other]")
    for variant, changes in variants.items():
        if not _NAME.fullmatch(variant):
            raise InputError(
                f"{file or 'The settings'}: the variant name {variant!r} may hold only letters, digits, dashes and "
                "underscores"
            )
        dropped = {login for key in changes for login in kind.logins.get(key, ())}
        merged = _merged({key: value for key, value in table.items() if key not in dropped}, changes)
        try:
            yield f"{name}.{variant}", _validate(kind, merged, file, ("suites", name, "variants", variant))
        except InputError as error:
            is_enabled = changes.get("enabled", section.enabled) is not False
            faulty = FaultySettings(fault=str(error), enabled=is_enabled, retries=0, notify=section.notify)
            yield f"{name}.{variant}", faulty


def _merged(table: Tree, changes: Tree) -> Tree:
    """Tables are merged key by key, and all else is replaced."""
    inner = {key for key, value in changes.items() if isinstance(value, dict) and isinstance(table.get(key), dict)}
    return table | changes | {key: _merged(table[key], changes[key]) for key in inner}


def _read(file: Path) -> Tree:
    with explained(f"{file} can't be read"), file.open("rb") as stream:
        content = stream.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE:
        raise InputError(f"{file} is larger than {LARGEST_FILE:,} bytes, so it can't be a settings file")
    try:
        return tomllib.loads(decoded(content))
    except Unreadable as cause:
        raise InputError(f"{file}: {cause}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise InputError(f"{file} is nested too deeply to be a settings file") from error


def _override(tree: Tree, environ: Mapping[str, str]) -> None:
    """NIGHTBENCH_SUITES__KFP__ENDPOINT sets suites.kfp.endpoint. Lists and tables are written as JSON."""
    for variable, text in sorted(environ.items()):
        if not variable.startswith(PREFIX) or not text:
            continue
        *parents, last = path = variable.removeprefix(PREFIX).lower().split("__")
        if path[0] not in _KEYS:
            # Other NIGHTBENCH_ variables are no mistake: Kubernetes sets some for a service of that name.
            if (section := path[0].partition("_")[0]) in _SECTIONS:
                raise InputError(
                    f"{variable} is no setting; did you mean {PREFIX}{section.upper()}__…, with two underscores?"
                )
            if path[0] != "config" and (meant := nearest(path[0], [*_KEYS, "config"], cutoff=0.78)):
                raise InputError(f"{variable} is no setting; did you mean {PREFIX}{meant.upper()}?")
            continue
        table = tree
        for part in parents:
            table = table.setdefault(_spelled(part, table), {})
            if not isinstance(table, dict):
                raise InputError(f"{variable} is no setting: {part} has no keys below it")
        table[_spelled(last, table)] = typed_value(text)


def _spelled(part: str, table: Tree) -> str:
    """The table's key that this part of a variable's name refers to. Such names have no dashes and no case."""
    return next((key for key in table if key.lower().replace("-", "_") == part), part)


def typed_value(text: str) -> object:
    """A value from a variable or an option: JSON for a list or a table, and otherwise text."""

    def mark(value: object) -> object:
        if isinstance(value, list):
            return [mark(item) for item in value]
        return FromEnvironment(value) if isinstance(value, str) else value

    try:
        return mark(json.loads(text) if text.lstrip().startswith(("[", "{")) else text)
    except ValueError:
        return mark(text)


def _section_type(name: str, table: object, file: Path | None) -> type[SuiteSettings]:
    if name in BUILT_IN:
        return BUILT_IN[name].settings_type
    where = f"{file}: " if file else ""
    key = next((each for each in DECLARED_BY if isinstance(table, dict) and each in table), None)
    if not key and name not in registered():
        if meant := nearest(name, BUILT_IN | registered()):
            raise InputError(f"{where}unknown suite {name!r}; did you mean {meant!r}?")
        raise InputError(
            f"{where}[suites.{name}] is neither built in nor installed, so it needs a `command` or a `runner`"
        )
    if not _NAME.fullmatch(name):
        raise InputError(f"{where}the suite name {name!r} may hold only letters, digits, dashes and underscores")
    if name in STEPS or name in RESERVED_NAMES:
        raise InputError(f"{where}the suite name {name!r} is taken by nightbench itself; choose another")
    installed = registered().get(name)
    # Installing a package must not take over a declared suite of the same name.
    if installed and (not key or key in installed.settings_type.model_fields):
        return installed.settings_type
    return DECLARED_BY[key or "command"].settings_type


def _validate(kind: type[M], table: object, file: Path | None, above: tuple[str, ...]) -> M:
    try:
        return kind.model_validate(table, context={"folder": file.parent if file else Path.cwd()})
    except ValidationError as error:
        problem = error.errors()[0]
    path, siblings = _locate(kind, problem["loc"])
    key = ".".join([*above, *path])
    variable = PREFIX + key.upper().replace(".", "__").replace("-", "_")
    where = variable if isinstance(problem["input"], FromEnvironment) else file or "The settings"
    if problem["type"] == "extra_forbidden":
        raise InputError(f"{where}: unknown setting {key!r}; {did_you_mean(path[-1], siblings)}")
    cause = cause_of(problem)
    raise InputError(f"{where}: {key}: {cause}" + (f" ({variable})" if "is a secret" in cause else ""))


def cause_of(problem: Mapping[str, Any]) -> str:
    cause = "it must be a table" if problem["type"] == "model_type" else problem["msg"].removeprefix("Value error, ")
    return f"{cause[0].lower()}{cause[1:]}"


def _locate(kind: type[BaseModel], location: tuple[int | str, ...]) -> tuple[list[str], list[str]]:
    """The keys of an error's location, without pydantic's names for union members, and the last one's siblings."""
    path: list[str] = []
    siblings: list[str] = []
    model: type[BaseModel] | None = kind
    for part in location:
        if model is None:
            break
        if isinstance(part, int):  # a table in a list, counted from 1 as people do
            path.append(str(part + 1))
            continue
        path.append(str(part))
        siblings = [key for key in model.model_fields if model is not Settings or key != "file"]
        annotation = field.annotation if (field := model.model_fields.get(str(part))) else None
        inner = (each for each in (annotation, *get_args(annotation)) if isinstance(each, type))
        model = next((each for each in inner if issubclass(each, BaseModel)), None)
    return path, siblings
