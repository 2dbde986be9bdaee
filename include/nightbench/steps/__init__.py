"""One list of steps for each series, from the nights, the sweeps and the history. listing.py joins the three."""
