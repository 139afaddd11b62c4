"""Experiments as idempotent steps that any thread or worker can take."""
