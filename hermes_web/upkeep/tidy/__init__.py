"""Freeing a full memory without losing anything."""
