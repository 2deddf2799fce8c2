"""Build a training set from a snapshot, and fit a ranker to it."""
