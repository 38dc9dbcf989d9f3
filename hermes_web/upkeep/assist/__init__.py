"""Summaries, drafts and reviews: with the user's model where there is one, and otherwise without."""
