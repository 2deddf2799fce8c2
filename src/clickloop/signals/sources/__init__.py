"""Places that signals are pulled from."""
