"""Help, the self-check, and what happens after an unexpected error."""
