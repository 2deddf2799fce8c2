"""Puts a loop into an Airflow: an existing one, or a throwaway one for the demo."""
