"""Flame graphs as standalone SVG, with zoom and search. The root is on top, where a short iframe shows it."""

import math
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nightbench.model.profile import Profile, Yardstick, grown_frames
from nightbench.model.units import count, quantity
from nightbench.report.templating import render

_NARROWEST = 1e-4
"""Frames below this share of the whole are not drawn."""
_GROWN_LISTED = 5
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class _Words(NamedTuple):
    what: str
    when: str
    heading: str


def _words(profile: Profile) -> _Words:
    if profile.is_of_the_peak:
        return _Words("memory", "at the peak", "Own allocations that grew most, at the peak")
    what = {"s": "time", "B": "memory", "instructions": "count"}[profile.unit]
    return _Words(what, "a call", f"Own {what} that grew most, in one call")


@dataclass
class _Time:
    """Seconds in one call of the workload, or bytes at its peak."""

    base: float = 0
    head: float = 0


@dataclass
class _Node:
    name: str
    own: _Time = field(default_factory=_Time)
    total: _Time = field(default_factory=_Time)
    width: float = 0
    children: dict[str, "_Node"] = field(default_factory=dict)


@dataclass(frozen=True)
class _Look:
    detail: str
    fill: str
    mark: str = ""


@dataclass(frozen=True)
class _Box:
    name: str
    depth: int
    start: float
    share: float
    look: _Look


def flame_graph(profile: Profile, title: str) -> str:
    root, unit, words = _tree(None, profile), profile.unit, _words(profile)

    def look(node: _Node) -> _Look:
        share = node.total.head / root.total.head
        total, own = quantity(node.total.head, unit), quantity(node.own.head, unit)
        return _Look(f"{total} {words.when} ({share:.1%}), {own} its own", _hue(node.name))

    source = f", from {count(profile.samples, 'sample')} over {count(profile.calls, 'call')}" if unit == "s" else ""
    summary = f"Width is {words.what}: {quantity(root.total.head, unit)} {words.when} in all{source}."
    return _draw(title, _boxes(root, look), summary)


def differential_flame_graph(base: Profile, head: Profile, title: str) -> str:
    """Each stack is as wide as the larger of its two times, so that what vanished shows beside what appeared."""
    root, unit, words, yardstick = _tree(base, head), head.unit, _words(head), Yardstick(base, head)

    def grew(own: _Time) -> float:
        return own.head - own.base if yardstick.differ(own.base, own.head) else 0

    def look(node: _Node) -> _Look:
        detail = f"{_before_and_after(node.total, unit)} {words.when}, {_before_and_after(node.own, unit)} its own"
        if not (growth := grew(node.own)):
            return _Look(detail, "#e4e4e4")
        lightness = round(88 - 24 * math.sqrt(abs(growth) / root.width))
        hue, mark = (14, "▲") if growth > 0 else (205, "▼")
        return _Look(detail, f"hsl({hue}, 90%, {lightness}%)", mark)

    grown = grown_frames(base, head, _GROWN_LISTED)
    return _draw(
        title,
        _boxes(root, look),
        summary=f"{_before_and_after(root.total, unit)} {words.when}. "
        f"Own {words.what}: ▲ red grew, ▼ blue shrank. Width: the larger {words.what}.",
        grown=[(each.frame, quantity(each.base, unit), quantity(each.head, unit)) for each in grown],
        heading=words.heading,
    )


def _tree(base: Profile | None, head: Profile) -> _Node:
    root = _Node("all")
    for stack in sorted(head.stacks.keys() | (base.stacks if base else {}).keys()):
        before = base.stacks.get(stack, 0) * base.seconds_per_sample if base else 0
        after = head.stacks.get(stack, 0) * head.seconds_per_sample
        path = [root]
        for name in stack.split(";"):
            path.append(path[-1].children.setdefault(name, _Node(name)))
        path[-1].own = _Time(before, after)
        for node in path:
            node.total.base += before
            node.total.head += after
            node.width += max(before, after)
    return root


def _placed(root: _Node) -> Iterator[tuple[_Node, int, float]]:
    """Each node with its depth and its left edge. A stack may be deeper than Python lets a function recurse."""
    waiting = [(root, 0, 0.0)]
    while waiting:
        node, depth, start = waiting.pop()
        yield node, depth, start
        children = []
        for child in node.children.values():
            children.append((child, depth + 1, start))
            start += child.width
        waiting += reversed(children)


def _boxes(root: _Node, look: Callable[[_Node], _Look]) -> list[_Box]:
    return [
        _Box(node.name, depth, start / root.width, node.width / root.width, look(node))
        for node, depth, start in _placed(root)
        if node.width > _NARROWEST * root.width
    ]


def _hue(frame: str) -> str:
    """One warm colour for each package or module, the same in every graph."""
    package = frame.rpartition("(")[2].partition("/")[0]
    return f"hsl({10 + zlib.crc32(package.encode(errors='replace')) % 50}, 85%, {70 + len(frame) % 4 * 3}%)"


def _before_and_after(time: _Time, unit: str) -> str:
    return f"{quantity(time.base, unit)} → {quantity(time.head, unit)}"


def _draw(
    title: str, boxes: list[_Box], summary: str, grown: Iterable[tuple[str, str, str]] = (), heading: str = ""
) -> str:
    rows = max((box.depth for box in boxes), default=0) + 1
    drawn = render(
        "flame.svg", title=title, boxes=boxes, rows=rows, summary=summary, grown=list(grown), heading=heading
    )
    return _NOT_XML.sub("\ufffd", drawn)
