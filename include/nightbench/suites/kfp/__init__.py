"""The latency of the Kubeflow Pipelines API."""

from nightbench.suites.kfp.suite import KfpSuite

SUITE = KfpSuite
