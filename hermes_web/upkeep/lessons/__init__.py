"""Lessons: corrections that recur, their likely causes, their fixes, and whether they came back."""
