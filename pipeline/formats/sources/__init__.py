"""Where bytes come from, and cutting them into lines."""
