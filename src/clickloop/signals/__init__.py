"""Read signals, account for each one, and join them into searches."""
