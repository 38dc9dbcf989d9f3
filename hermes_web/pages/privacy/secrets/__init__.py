"""Finding secrets, and forgetting a text."""
