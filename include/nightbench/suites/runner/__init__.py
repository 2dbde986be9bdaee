"""The user's asv and pytest benchmarks: any `[suites.<name>]` table that has a `runner`."""

from nightbench.suites.runner.suite import RunnerSuite

SUITE = RunnerSuite
