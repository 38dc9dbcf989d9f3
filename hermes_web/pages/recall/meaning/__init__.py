"""Search by meaning: its results, its settings, and matching skills to a request."""
