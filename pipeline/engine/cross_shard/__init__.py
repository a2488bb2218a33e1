"""What needs vessels of different shards."""
