"""Carrying on from state that other code, settings or models built."""
