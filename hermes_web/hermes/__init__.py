"""Facts about Hermes Agent: where its home is and what it reads there."""
