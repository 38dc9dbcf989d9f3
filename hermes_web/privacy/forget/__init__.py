"""Removing a text from everywhere that we can reach, and saying where we could not."""
