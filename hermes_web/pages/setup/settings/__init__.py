"""Hermes's settings, and the tabs that other areas add to that page."""
