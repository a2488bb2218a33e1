"""The `wakeline evaluate` commands."""
