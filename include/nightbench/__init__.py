"""Nightly benchmarks that tell a team what got slower, and why."""

__version__ = "0.1.0"
