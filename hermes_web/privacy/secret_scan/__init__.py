"""Looking for secrets in all that a home holds."""
