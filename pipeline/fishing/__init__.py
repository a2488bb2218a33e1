"""When fishing gear is being worked, to the report."""
