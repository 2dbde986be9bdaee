"""The benchmark suites, one folder each. contract.py says what a suite is; registry.py lists them."""
