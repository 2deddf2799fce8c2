"""Applies a clickloop release inside a search application. Standard library only."""

from clickloop_client.client import Client, Page
from clickloop_client.rules import apply_pins, bucket, normalize

__all__ = ["Client", "Page", "apply_pins", "bucket", "normalize"]
