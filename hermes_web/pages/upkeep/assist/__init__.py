"""Summaries, drafts and reviews, and the settings of the model."""
