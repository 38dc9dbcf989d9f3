"""Scripts that run in Hermes's interpreter. They import nothing of ours."""
