"""The tidy pages."""
