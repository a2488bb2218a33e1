"""Derives the shipped shoreline and ports from their sources."""
