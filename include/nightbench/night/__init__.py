"""The steps of a night, as plain functions that the DAG and the CLI both call."""
