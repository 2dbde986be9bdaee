"""Puts nightbench's report into the Airflow UI."""

from airflow.plugins_manager import AirflowPlugin

from nightbench.orchestration.links import MOUNT, ReportLink, address
from nightbench.orchestration.routes import app


class NightbenchPlugin(AirflowPlugin):
    name = "nightbench"
    fastapi_apps = [{"name": "nightbench", "app": app, "url_prefix": MOUNT}]
    operator_extra_links = [ReportLink()]
    external_views = [
        {
            "name": "Bench",  # the navigation cuts off a longer one
            "destination": "nav",
            "url_route": "benchmarks",
            "href": address("/reports/index.html"),
            "nav_top_level": True,
        },
        {
            "name": "Report",
            "destination": "dag_run",
            "url_route": "report",
            "href": address("/run?dag={DAG_ID}&run={RUN_ID}"),
        },
    ]
