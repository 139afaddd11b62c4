"""Timings, each a ratio of two things measured side by side. Run `python -m benchmarks`."""
