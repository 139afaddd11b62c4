"""Retrieval methods, one to a file, and the registry of their presets."""
