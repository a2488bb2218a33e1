"""Vessels that lie side by side. It takes vessels of different shards, so it runs after them."""
