"""Pages, and the components that they are built from."""
