"""Boosts, affinities and vocabulary."""
