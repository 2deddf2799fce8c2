"""Applies a clickloop release inside a search application. Standard library only."""

from clickloop_client.client import Assignment, Client, Page
from clickloop_client.rules import apply_pins, bucket, normalize

__all__ = ["Assignment", "Client", "Page", "apply_pins", "bucket", "normalize"]
