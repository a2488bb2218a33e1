"""Scores the models that read profiles, by the rows that the jobs would write."""
