"""Capabilities that span memory, sessions and skills."""
