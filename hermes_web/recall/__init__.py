"""Searching everything that the agent knows: by words, by meaning and through links."""
