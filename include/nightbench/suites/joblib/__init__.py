"""joblib's `Parallel`, `Memory` and `hash`, and its dump and load for each dataset and strategy."""

from nightbench.suites.joblib.suite import JoblibSuite

SUITE = JoblibSuite
