"""Results, series and findings: immutable values with no I/O."""
