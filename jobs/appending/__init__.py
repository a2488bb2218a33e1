"""What `backfill --append` works out before Flink starts."""
