"""The templates' environment. Everything is escaped, except in plain-text templates."""

from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from nightbench.model import units
from nightbench.model.measurement import LABEL_MEANINGS
from nightbench.model.summary import in_suite
from nightbench.report import addresses, bounds, comparison, lines, wording
from nightbench.report.trends import sparkline

CHART_LIBRARY = "assets/plotly.min.js"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("nightbench.report"),
        autoescape=select_autoescape(disabled_extensions=["txt"], default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "quantity": units.quantity,
        "change": units.change,
        "number": units.number,
        "counted": units.count,
        "meaning": LABEL_MEANINGS.__getitem__,
        "when": wording.when,
        "series_address": addresses.series_address,
        "suite_address": addresses.suite_address,
        "finding_address": addresses.finding_address,
        "in_suite": in_suite,
        "sparkline": sparkline,
        "tables_of": comparison.tables_of,
    }
    environment.globals |= {"wording": wording, "bounds": bounds, "comparison": comparison, "lines": lines}
    return environment


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def assets() -> dict[str, bytes]:
    """The files that every page links to, by their path below reports/."""
    return {f"assets/{file.name}": file.read_bytes() for file in (files("nightbench.report") / "assets").iterdir()}


@cache
def chart_library() -> bytes:
    """plotly.js, from the installed package, which is slow to import and is not needed otherwise."""
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))).read_bytes()
