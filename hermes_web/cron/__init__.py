"""Hermes's scheduled jobs in history, and the scripts that they run."""
