"""The skills pages."""
