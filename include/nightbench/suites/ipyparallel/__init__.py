"""ipyparallel's overhead on a real local cluster: four workloads by size, and each view by the number of engines."""

from nightbench.suites.ipyparallel.suite import IpyparallelSuite

SUITE = IpyparallelSuite
