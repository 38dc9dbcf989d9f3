"""Recorded changes as the fronts show them: chosen, summarised and compared."""
