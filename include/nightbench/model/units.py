"""Numbers as people read them."""

import math

_SCALES: dict[str, tuple[tuple[float, str], ...]] = {
    "s": ((3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "B": ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")),
    "B/s": ((1e9, "GB/s"), (1e6, "MB/s"), (1e3, "kB/s"), (1, "B/s")),
    "instructions": ((1e9, "G instructions"), (1e6, "M instructions"), (1, "instructions")),
    "ratio": ((0.01, "%"),),
}


def scale(value: float, unit: str) -> tuple[float, str]:
    """The divisor and the name of the unit in which this value reads best."""
    steps = _SCALES.get(unit, ((1, unit),))
    if not value and unit != "ratio":
        return 1, unit
    # 77 s reads better than 1.28 min.
    return next((step for step in steps if abs(value) >= step[0] * (2 if step[1] in ("h", "min") else 1)), steps[-1])


def number(value: float) -> str:
    """Three significant digits, or all the whole ones."""
    if not value or abs(value) >= 100 or value == int(value):
        return f"{value:z,.0f}"
    rounded = float(f"{value:.3g}")  # 9.999 has the digits of 10
    return f"{value:.{2 - math.floor(math.log10(abs(rounded)))}f}"


def quantity(value: float, unit: str) -> str:
    divisor, name = scale(value, unit)
    return f"{number(value / divisor)}{'' if name == '%' else ' '}{name}".strip()


def change(ratio: float | None) -> str:
    """A ratio of new to old. None stands for a change that has no ratio, as from zero."""
    if ratio is None:
        return "from zero"
    if ratio >= 2:
        return f"{round(ratio, 1):g}×" if ratio < 10 else f"{ratio:,.0f}×"
    return f"{ratio - 1:+z.1%}".replace("-", "−")


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"
