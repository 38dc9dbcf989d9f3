"""Erasing all that we keep about a home, and bringing back a home that is gone."""
