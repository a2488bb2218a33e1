"""Events: stretches of a track that have a name."""
