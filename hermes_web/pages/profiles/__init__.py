"""Copying between profiles."""
