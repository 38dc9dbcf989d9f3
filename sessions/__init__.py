"""Hermes's conversations in state.db: listing, reading, searching, exporting and deleting them."""
