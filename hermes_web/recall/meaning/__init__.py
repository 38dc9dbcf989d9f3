"""Search by meaning: vectors of what the agent knows, and their fusion with words and links."""
