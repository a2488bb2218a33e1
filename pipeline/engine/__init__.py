"""The stages in their order, and what drives them: a live shard, a shard of an archive, and the runner."""
