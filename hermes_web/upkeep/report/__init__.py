"""The weekly report: what was learned, changed and dropped, and what was talked about."""
