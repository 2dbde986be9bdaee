"""Where the site shows each thing, as a path below reports/.

A view is in the query and not the fragment, which a login on the way there would drop.
"""

from urllib.parse import urlencode

from nightbench.model.document import digest
from nightbench.model.run import AirflowRun


def series_address(series: str) -> str:
    return f"series/index.html?s={series}"


def suite_address(suite: str) -> str:
    return f"series/index.html?{urlencode({'suite': suite, 'show': 'graphs'})}"


def finding_address(finding: str) -> str:
    return f"finding.html?id={finding}"


def sweep_address(name: str) -> str:
    """The name is the sweep's id, or the `sweep_name` of its DAG run."""
    return f"sweeps/{name}.html"


def sweep_name(airflow: AirflowRun) -> str:
    """Airflow's UI does not escape a run's id, so its "+" may arrive as a space."""
    return digest(airflow.origin.replace("+", " "))
