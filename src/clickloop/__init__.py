"""The feedback loop for search and RAG ranking."""
