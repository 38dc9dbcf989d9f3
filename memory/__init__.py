"""MEMORY.md, USER.md and the files beside them."""
