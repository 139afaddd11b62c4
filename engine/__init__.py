"""Image retrieval on plain arrays: describing, ranking and evaluating, with no web framework."""
