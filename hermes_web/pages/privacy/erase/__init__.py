"""Erasing what hermes-web keeps, and bringing back a home that is gone."""
