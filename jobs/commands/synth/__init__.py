"""The `wakeline synth` commands."""
