"""A shard of a live feed, its journal, and what brings messages to it."""
