"""What waits for the user's decision. Each `*_source` module here has a `SOURCE` of items."""
