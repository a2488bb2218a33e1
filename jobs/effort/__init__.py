"""Fishing hours and traffic density by place and day, from a result folder."""
