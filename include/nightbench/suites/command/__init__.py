"""The user's own suites: any `[suites.<name>]` table that has a `command`."""

from nightbench.suites.command.suite import CommandSuite

SUITE = CommandSuite
