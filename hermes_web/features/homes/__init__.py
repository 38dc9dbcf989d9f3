"""Looking after a home: its data folder, its profiles and its background workers."""
