"""The conversations in state.db."""
