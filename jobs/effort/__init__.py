"""Fishing hours by place and day, from a result folder."""
