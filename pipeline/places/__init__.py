"""Where a position is: lookups that any stage may use."""
