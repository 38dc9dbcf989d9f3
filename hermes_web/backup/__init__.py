"""One archive of a home: its tracked files, their history and, by choice, its conversations."""
