"""ipyparallel's overhead on a real local cluster: four workloads, each over a range of sizes."""

from nightbench.suites.ipyparallel.suite import IpyparallelSuite

SUITE = IpyparallelSuite
