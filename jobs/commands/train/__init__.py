"""The `wakeline train` commands."""
