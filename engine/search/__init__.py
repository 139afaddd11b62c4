"""Search by example in an index that can grow."""
