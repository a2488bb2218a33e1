"""Whether a vessel fishes."""
