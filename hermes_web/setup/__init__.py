"""Hermes's settings in config.yaml: which ones history holds, and changing them."""
