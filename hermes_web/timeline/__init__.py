"""What happened to memory and skills: changes as users see them, who made them, and what was lost."""
