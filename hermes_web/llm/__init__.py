"""Models: the client for the user's own endpoint, and the embedder that runs on this machine."""
