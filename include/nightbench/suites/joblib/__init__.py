"""joblib's dump and load: time, peak memory and file size, for each dataset and strategy."""

from nightbench.suites.joblib.suite import JoblibSuite

SUITE = JoblibSuite
