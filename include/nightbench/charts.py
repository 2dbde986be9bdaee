"""One look for every plot. Figures are made without pyplot, so nothing needs a display or global state."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#b8b8b8")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""

DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 3)), (0, (1, 3)))


@contextmanager
def figure(width: float = 8, height: float = 4) -> Iterator[Figure]:
    """Draw and render inside the block. The size is in inches."""
    with matplotlib.rc_context():
        matplotlib.rcParams.update(
            {
                "axes.spines.top": False,
                "axes.spines.right": False,
                "axes.grid": True,
                "axes.axisbelow": True,
                "axes.titlelocation": "left",
                "grid.color": "#e6e6e6",
                "font.size": 9,
                "legend.frameon": False,
                "svg.hashsalt": "nightbench",
                "text.parse_math": False,  # a "$" in a benchmark's name is text
                "axes.formatter.use_mathtext": False,
            }
        )
        yield Figure(figsize=(width, height), layout="constrained")


def legend_beside(axes: Axes) -> None:
    """A legend that covers no data."""
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)


def render(drawn: Figure, kind: str = "png", dpi: int = 110) -> bytes:
    out = io.BytesIO()
    drawn.savefig(out, format=kind, dpi=dpi)
    return out.getvalue()
