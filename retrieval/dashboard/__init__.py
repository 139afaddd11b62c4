"""The first page, and the sample that fills it."""
