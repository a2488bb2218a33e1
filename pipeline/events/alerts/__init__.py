"""Alerts, one a file. Each turns `pipeline.events.activity.observed.Observed` into rows, and is listed in `Events`."""
