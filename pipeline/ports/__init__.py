"""Port calls, and the voyages between them."""
