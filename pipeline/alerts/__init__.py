"""Alerts, one a file. Each turns `pipeline.activity.observed.Observed` into rows, and is listed in `Events`."""
