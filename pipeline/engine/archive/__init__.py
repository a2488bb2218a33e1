"""A shard of an archive, and what brings files to it."""
