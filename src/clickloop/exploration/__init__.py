"""Chooses what to show in order to learn, and accounts for it."""
