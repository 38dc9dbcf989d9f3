"""Keeping the homes of several machines alike, through a git remote."""
