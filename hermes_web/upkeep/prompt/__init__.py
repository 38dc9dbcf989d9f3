"""The whole system prompt: what its parts cost, and how to make it shorter."""
