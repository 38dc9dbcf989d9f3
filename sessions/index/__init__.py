"""Our own search index of state.db. It holds no text, only where each word occurs, and can be rebuilt."""
