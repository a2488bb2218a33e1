"""Windows as images. Training and serving draw with the same functions."""
