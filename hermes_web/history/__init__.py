"""The versioning engine. It knows paths, bytes and formats, and nothing of the web."""
