"""Launching experiments, and keeping what they found."""
