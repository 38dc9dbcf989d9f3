"""Using the active memory provider: reading, logged writes and their undo, set-up, checks."""
