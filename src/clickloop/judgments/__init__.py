"""Turn searches into graded (query, document) pairs."""
