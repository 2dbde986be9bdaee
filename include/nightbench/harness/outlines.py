"""Digests Python files, each as its outline and its functions. It runs under the subject's interpreter, whose syntax
may be newer than ours: standard library only.

Usage: python outlines.py FILE. The file holds a JSON list of paths, and gets a list of their digests instead.

An *outline* is all that runs at import: a module without the bodies of its functions. Comments, docstrings, line
numbers and version strings are in neither.
"""

from __future__ import annotations

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_VERSIONS = {"__version__", "__version_info__", "__version_tuple__", "__commit_id__", "__git_revision__"}
_DOCSTRING_READERS = ("'__doc__'", "'getdoc'")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def _take_docstrings(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, ast.ClassDef, *_FUNCTIONS)) and ast.get_docstring(node) is not None:
            yield ast.dump(node.body.pop(0))


def _is_a_version(statement: ast.stmt) -> bool:
    if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or not statement.value:
        return False
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    is_literal = all(isinstance(each, (ast.Constant, ast.Tuple, ast.Load)) for each in ast.walk(statement.value))
    return is_literal and any(isinstance(each, ast.Name) and each.id in _VERSIONS for each in targets)


def _take_functions(node: ast.AST) -> Iterator[tuple[int, int, str, bool]]:
    """Each outermost function's first and last line, its digest, and whether it reads docstrings."""
    if isinstance(node, _FUNCTIONS):
        text, node.body = ast.dump(node), []
        first = min(each.lineno for each in (node, *node.decorator_list))
        yield first, node.end_lineno or first, _digest(text), any(each in text for each in _DOCSTRING_READERS)
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _take_functions(child)


def digests(source: bytes) -> dict[str, Any]:
    tree = ast.parse(source)
    docstrings = _digest(repr([*_take_docstrings(tree)]))
    for statement in filter(_is_a_version, tree.body):
        statement.value = ast.Constant(None)  # type: ignore[attr-defined]
    functions = [*_take_functions(tree)]
    return {"outline": _digest(ast.dump(tree)), "docstrings": docstrings, "functions": functions}


def _of_file(path: str) -> dict[str, Any] | None:
    try:
        return digests(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return None


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    exchange.write_text(json.dumps([_of_file(each) for each in json.loads(exchange.read_text())]))
