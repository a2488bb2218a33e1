"""`make chaos`: kills a live job, appends and compaction at random, and checks the results. Too slow for CI."""
