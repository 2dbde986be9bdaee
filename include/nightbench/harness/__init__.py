"""How anything is measured: subjects, child processes, sampling, profiling and the testbed."""
