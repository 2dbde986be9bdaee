"""Airflow's real services, as `nightbench up` runs them, driven through the REST API."""

from contextlib import contextmanager
from urllib.parse import quote

import requests

from nightbench.operations.local_airflow import running_services
from nightbench.settings import load_settings
from tests.programs import free_ports, wait_until


class Airflow:
    def __init__(self, address, passwords, services=None):
        self.address, self.passwords, self.services = address, passwords, services
        self.admin = self.session("admin")

    def session(self, user):
        session = requests.Session()
        session.trust_env = False
        reply = session.post(f"{self.address}/auth/token", json={"username": user, "password": self.passwords[user]})
        session.headers.update(Authorization=f"Bearer {reply.json()['access_token']}", Connection="close")
        return session

    def get(self, path):
        return self.admin.get(f"{self.address}/api/v2/{path}")

    def trigger(self, dag_id, conf=None):
        def parsed():
            errors = self.get("importErrors").json()["import_errors"]
            assert not [each for each in errors if each["filename"].removesuffix(".py") in dag_id], errors
            return self.get(f"dags/{dag_id}").ok

        wait_until(parsed, f"the DAG {dag_id}", 300)
        body = {"logical_date": None, "conf": conf or {}}
        reply = self.admin.post(f"{self.address}/api/v2/dags/{dag_id}/dagRuns", json=body)
        assert reply.ok, reply.text
        return reply.json()["dag_run_id"]

    def wait(self, dag_id, run_id, seconds=900):
        def ended():
            state = self.get(f"dags/{dag_id}/dagRuns/{quote(run_id)}").json().get("state")
            return state if state in ("success", "failed") else None

        return wait_until(ended, f"the end of {run_id}", seconds, pause=1)

    def tasks(self, dag_id, run_id):
        """The task instances, as the API gives them."""
        return self.get(f"dags/{dag_id}/dagRuns/{quote(run_id)}/taskInstances").json()["task_instances"]


@contextmanager
def running_airflow(users=("admin", "viewer"), **overrides):
    """For the settings of the working folder. Its schedule never comes round during a test."""
    overrides = {"NIGHTBENCH_AIRFLOW__SCHEDULE": "0 0 29 2 *", **overrides}
    with running_services(load_settings(), free_ports(1)[0], users, overrides) as services:
        yield Airflow(services.address, services.passwords, services)
