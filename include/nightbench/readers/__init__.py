"""Other tools' result files, and our own export, as measurements. detection.py has the way in."""
