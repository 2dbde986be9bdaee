"""The seven tasks of a night, which the DAG and the CLI both call. No task calls another; order.py runs them all."""
