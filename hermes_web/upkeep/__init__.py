"""Keeping memory and skills in good shape: tidying, help from a model, the graph and the weekly report."""
