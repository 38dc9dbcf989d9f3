"""The settings tab for sync."""
