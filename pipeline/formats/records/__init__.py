"""What every format is read into, and the one place where that becomes reports."""
