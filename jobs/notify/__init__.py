"""Brings alerts to a person: which ones, in what words, and each once."""
