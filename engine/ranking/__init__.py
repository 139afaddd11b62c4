"""Distances between images, and rankers that wrap other rankers."""
