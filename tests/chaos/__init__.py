"""`make chaos`: kills a live job at random, and then checks its results. It is too slow for CI."""
