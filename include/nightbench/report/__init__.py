"""The summary, and the pages, plots and messages that are rendered from it."""
