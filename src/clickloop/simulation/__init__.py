"""A simulated shop whose true relevance is known. It meets the loop as any outside application does."""

from clickloop.simulation.shop import Shop

__all__ = ["Shop"]
