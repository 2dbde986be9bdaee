"""Measures past releases or commits. All that is measured is stored at once, so a sweep goes on wherever it stopped."""
