"""How we store our own data: versioned JSON files and rebuildable SQLite indexes."""
