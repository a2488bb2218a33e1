"""Reads the user's tables of vessels: the registry, and sanctions, IUU and watch lists."""
