"""TaskVine and Work Queue performance logs: ten charts and a summary of each, and series from the summaries."""

from nightbench.suites.taskvine.suite import TaskvineSuite

SUITE = TaskvineSuite
