"""Lets a module of benchmarks be imported under a subject that lacks some of what it imports.

A commit often adds a function together with its benchmark. Only the benchmarks that use it are then lost on the base.
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn


def _stand_in(error: ImportError) -> object:
    """An object that raises the error when it is used."""

    def refuse(*_: object, **__: object) -> NoReturn:
        raise ImportError(str(error))

    def attribute(_: object, name: str) -> NoReturn:
        if name.startswith(("_", "pytest")):  # what frameworks ask of every name in a module
            raise AttributeError(name)
        refuse()

    uses = ("call", "bool", "iter", "len", "getitem", "eq", "index", "float", "repr", "mro_entries", "instancecheck")
    methods = {f"__{each}__": refuse for each in uses} | {"__getattr__": attribute, "__hash__": object.__hash__}
    return type("NotInThisSubject", (), methods)()


def _is_unguarded(file: str, line: int) -> bool:
    """Whether the line is an import at the top level. One inside a `try` expects its error."""
    statements = ast.parse(Path(file).read_bytes()).body
    imports = (each for each in statements if isinstance(each, (ast.Import, ast.ImportFrom)))
    return any(each.lineno <= line <= (each.end_lineno or each.lineno) for each in imports)


@contextmanager
def forgiving_imports(is_of_benchmarks: Callable[[str], bool]) -> Iterator[None]:
    """In the block, the files for which that holds get stand-ins for what they can't import."""
    real = builtins.__import__

    def forgiving(
        name: str,
        scope: Any = None,
        local: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
        **named: Any,
    ) -> Any:
        frame = sys._getframe(1)
        file = frame.f_code.co_filename
        if named or frame.f_code.co_name != "<module>" or "*" in (fromlist or ()) or not is_of_benchmarks(file):
            return real(name, named.get("globals", scope), named.get("locals", local), fromlist or (), level)
        try:
            module = real(name, scope, local, fromlist or (), level)
        except ImportError as error:
            if not _is_unguarded(file, frame.f_lineno):
                raise
            if not fromlist:
                return sys.modules.get(name.partition(".")[0]) or _stand_in(error)
            return SimpleNamespace(**dict.fromkeys(fromlist, _stand_in(error)))
        is_there = (hasattr(module, each) or f"{module.__name__}.{each}" in sys.modules for each in fromlist or ())
        if all(is_there) or not _is_unguarded(file, frame.f_lineno):
            return module
        lacking = {
            each: ImportError(f"cannot import name {each!r} from {module.__name__!r}") for each in fromlist or ()
        }
        return SimpleNamespace(**{each: getattr(module, each, _stand_in(error)) for each, error in lacking.items()})

    builtins.__import__ = forgiving  # type: ignore[assignment]
    try:
        yield
    finally:
        builtins.__import__ = real
