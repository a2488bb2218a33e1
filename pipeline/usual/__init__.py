"""What is usual in each place, learnt from the feed. Shards mark what vessels do, and the fleet keeps the counts."""
