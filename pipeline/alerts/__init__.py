"""Alerts. Each is one file with its detector, settings, severity rules and wording, and one line in `catalogue`."""
