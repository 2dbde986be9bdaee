"""The only state that matters: a folder or an S3 prefix, its key layout, and the history derived from it."""
