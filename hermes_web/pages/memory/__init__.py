"""The memory pages."""
