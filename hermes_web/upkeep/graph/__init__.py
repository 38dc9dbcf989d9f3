"""How entries, skills, conversations, projects and people hang together."""
