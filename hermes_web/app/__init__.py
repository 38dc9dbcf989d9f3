"""Putting the parts together: opening workspaces, running their workers and serving them."""
