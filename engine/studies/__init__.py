"""Ready-made experiments that redo the papers."""
