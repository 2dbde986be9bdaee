"""One list of steps for each series, from the nights, the sweeps and the history. docs/steps.md gives the method."""
