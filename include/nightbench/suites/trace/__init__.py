"""Requested resource-time in Google's cluster traces: one definition in SQL, run by Spark or DuckDB."""

from nightbench.suites.trace.suite import TraceSuite

SUITE = TraceSuite
