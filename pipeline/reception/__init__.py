"""Silences, judged by whether the feed could have heard the vessel. That takes the vessels of all shards."""
