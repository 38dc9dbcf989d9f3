"""The skill folders under skills/."""
