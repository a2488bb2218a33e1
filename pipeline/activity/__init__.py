"""From labelled windows to activity events that do not flicker."""
