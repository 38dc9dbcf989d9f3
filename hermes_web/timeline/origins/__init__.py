"""Where each entry and skill came from, and making sure that no write is missed."""
