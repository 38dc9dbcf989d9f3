"""Reviewing what the agent changed or proposed, and pinning entries."""
