"""Measures a log and its judgments, and names the symptoms that they show."""
