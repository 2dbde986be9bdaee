"""The one Spark operator. Its step prepares and collects, and submits through Airflow's hook in between."""

import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from airflow.providers.apache.spark.hooks import spark_submit
from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowException

from nightbench.harness.processes import end_tree
from nightbench.harness.variables import inherited
from nightbench.model.errors import InputError, NightbenchError
from nightbench.orchestration.links import ReportLink
from nightbench.suites.trace.spark.submission import APPLICATION, Submission, failure


class _Hook(SparkSubmitHook):
    """Takes the master that the step resolved, where the provider's hook would fall back to YARN."""

    def __init__(self, submission: Submission) -> None:
        self._master = submission.master
        if self._master.is_kubernetes and not hasattr(spark_submit, "kube_client"):  # or the hook raises a NameError
            raise InputError(f"{self._master.address} needs apache-airflow-providers-cncf-kubernetes: install it")
        super().__init__(
            conn_id=submission.master.conn_id,
            conf=dict(submission.master.conf),
            name=submission.name,
            application_args=list(submission.arguments),
        )

    def _resolve_connection(self) -> dict[str, Any]:
        return super()._resolve_connection() | {"master": self._master.address, "deploy_mode": self._master.deploy_mode}


class SparkStepOperator(SparkSubmitOperator):
    """Runs `step(context, submit)`, and returns what it returns. An `item` is passed on as a third argument."""

    operator_extra_links = (ReportLink(),)

    def __init__(self, *, step: Callable[..., Any], item: str | None = None, **options: Any) -> None:
        # Not durable: a retry prepares afresh, so it must never attach to an earlier application.
        super().__init__(**{"application": str(APPLICATION), "durable": False, **options})
        self.step = step
        self.item = item
        self._running: Submission | None = None

    def execute(self, context: Context) -> Any:
        return self.step(context, partial(self._submit, context), *([] if self.item is None else [self.item]))

    def _submit(self, context: Context, submission: Submission) -> None:
        from unittest.mock import patch

        self._hook, self._running = _Hook(submission), submission
        alarm = threading.Timer(submission.deadline.remaining, self.on_kill)
        alarm.daemon = True
        alarm.start()
        try:
            # Not the hook's `env_vars`: for YARN and Kubernetes it puts those, credentials too, on the command line.
            own = inherited(submission.pass_env)
            with patch.dict(os.environ, {**own, **submission.environment, **submission.workspace.marker}, clear=True):
                super().execute(context)
            if self._running is None:  # the alarm ended it, whatever its exit code
                submission.deadline.check()
        except (AirflowException, OSError) as error:
            submission.deadline.check()
            output = str(error).partition("Error code is")[2] or str(error)  # after the hook's copy of the command
            raise failure(output) or NightbenchError(f"spark-submit failed: {str(error)[-500:]}") from None
        finally:
            alarm.cancel()
            self.on_kill()

    def on_kill(self) -> None:
        """In client mode the application ends with its driver. In cluster mode the hook asks the cluster to end it."""
        submission, self._running = self._running, None
        if submission is None or self._hook is None:
            return
        try:
            if submission.master.deploy_mode == "cluster":
                self._hook.on_kill()
        finally:
            end_tree(submission.workspace.folder.name, grace=10)
