"""Splits a source file into its functions, so that two versions of each can be compared and a frame can be found."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

TOP_LEVEL = "<module>"
"""The name of a file's code outside any function, as Python's frames spell it."""

_LANGUAGES = {"python": ".py", "c": ".c", "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx", "rust": ".rs", "go": ".go"}
_FUNCTIONS = {"function_definition", "function_item", "function_declaration", "method_declaration"}
_SCOPES = {"class_definition", "class_specifier", "struct_specifier", "impl_item", "trait_item", "mod_item"}
_CONSTANTS = {"assignment", "preproc_def", "preproc_function_def", "init_declarator", "const_item", "static_item"}
_CONSTANTS |= {"const_spec", "var_spec"}
_WORD = re.compile(r"\w+")
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)<[^<>]*(<[^<>]*>[^<>]*)*>|\[[^\[\]]*\]")

Token = tuple[int, bytes]
"""Its depth in the syntax tree, which stands for Python's indentation, and its text."""


@dataclass(eq=False)
class Definition:
    """A function's own code, without comments, docstrings or inner functions. Overloads count as one."""

    path: tuple[str, ...]
    """Its classes and outer functions, and then its own name."""
    tokens: list[Token] = field(default_factory=list)
    rows: dict[int, list[bytes]] = field(default_factory=dict)
    """The tokens on each line, by the line's index."""

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def body(self) -> list[Token]:
        """Its tokens, the same if it is renamed or moved."""
        name, top = self.path[-1].encode(), min((depth for depth, _ in self.tokens), default=0)
        return [(depth - top, b"" if text == name else text) for depth, text in self.tokens]


class SourceFile:
    def __init__(self, name: str, content: bytes) -> None:
        self.name, self.content = name, content
        self.lines = content.decode(errors="replace").split("\n")
        self.functions: dict[tuple[str, ...], Definition] = {}
        self._constants: dict[bytes, Definition] = {}
        self._read(_parser(language_of(name)).parse(content).root_node)
        for each in (each for each in self.functions.values() if each.name != TOP_LEVEL):
            for word in sorted({text for _, text in each.tokens} & self._constants.keys()):
                each.tokens += [(each.tokens[0][0] + depth, text) for depth, text in self._constants[word].body]
                each.rows |= self._constants[word].rows

    def named(self, frame: str) -> list[Definition]:
        """The functions that a profiler may mean by this name. A closure without a name counts as its outer one."""
        if frame == TOP_LEVEL:
            return [self.functions[TOP_LEVEL,]]
        words = _words(frame)
        for end in range(len(words), 0, -1):
            if found := [each for path, each in self.functions.items() if path[-1] == words[end - 1]]:
                fits = [(sum(1 if part in words[: end - 1] else -0.1 for part in each.path[:-1])) for each in found]
                is_qualified = end > 1
                return [each for each, fit in zip(found, fits, strict=True) if fit == max(fits) or not is_qualified]
        return []

    def _read(self, root: Node) -> None:
        top = self.functions[TOP_LEVEL,] = Definition((TOP_LEVEL,))
        waiting: list[tuple[Node, int, tuple[str, ...], Sequence[Definition]]] = [(root, 0, (), [top])]
        while waiting:
            node, depth, scope, owners = waiting.pop()
            if _is_prose(node):
                continue
            if function := _function_at(node):
                scope = (*scope, *_name_of(function))
                owners = [self.functions.setdefault(scope, Definition(scope))]
            elif node.type in _SCOPES:
                scope = (*scope, *_words(_text(node, "name") or _text(node, "type"))[-1:])
            elif node.type in _CONSTANTS and owners[0] is top and (name := _constant_name(node)):
                owners = [*owners, self._constants.setdefault(name.encode(), Definition((name,)))]
            if node.child_count and "string" not in node.type:
                waiting += [(each, depth + 1, scope, owners) for each in reversed(node.children)]
                continue
            for owner in owners:
                text = (node.text or b"").replace(b"'", b'"').strip()
                owner.tokens.append((depth, text))
                for row, part in enumerate(text.split(b"\n") if text else (), node.start_point.row):
                    owner.rows.setdefault(row, []).append(part)


def language_of(file: str) -> str:
    """Empty for a file that is in none of the known ones."""
    return next((name for name, ends in _LANGUAGES.items() if PurePosixPath(file).suffix in ends.split()), "")


def own_name(frame: str) -> str:
    """A function's name without its modules and classes."""
    return "".join(_words(frame)[-1:])


@cache
def _parser(language: str) -> Parser:
    return Parser(Language(import_module(f"tree_sitter_{language}").language()))


def _words(name: str) -> list[str]:
    return _WORD.findall(_TYPE_ARGUMENTS.sub("", name))


def _text(node: Node, part: str) -> str:
    child = node.child_by_field_name(part)
    return (child.text or b"").decode(errors="replace") if child else ""


def _is_prose(node: Node) -> bool:
    is_docstring = node.type == "expression_statement" and [each.type for each in node.children] == ["string"]
    return is_docstring or "comment" in node.type


def _function_at(node: Node) -> Node | None:
    """The function that starts here. Its decorators are a part of it."""
    if node.type == "decorated_definition":
        inner = node.child_by_field_name("definition")
        return inner if inner and inner.type in _FUNCTIONS else None
    return node if node.type in _FUNCTIONS and node.parent and node.parent.type != "decorated_definition" else None


def _name_of(function: Node) -> Iterator[str]:
    yield from _words(_text(function, "receiver"))[-1:]
    name = _text(function, "name") or _text(function, "declarator").partition("(")[0]
    yield from _words(name.rpartition("*")[2]) or ["?"]


def _constant_name(node: Node) -> str | None:
    """Not of `__version__` and its like, which differ between any two releases."""
    name = (_text(node, "name") or _text(node, "left") or _text(node, "declarator")).partition("[")[0].lstrip("* ")
    return name if name.isidentifier() and not name.startswith("__") else None
