"""Turning text into vectors on this machine. Only child processes import the `semantic` extra."""
