"""Grouping features: Gaussian mixtures and code books."""
