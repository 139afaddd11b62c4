"""Runs that users bring as files: embeddings, distance matrices and TREC runs."""
