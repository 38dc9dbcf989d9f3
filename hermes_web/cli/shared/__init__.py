"""What the commands of several groups have in common, by subject."""
