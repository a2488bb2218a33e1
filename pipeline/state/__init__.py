"""What stages remember: declared arrays, their bytes, and migrations."""
