"""Each role's prompts, and the parsers of their replies."""
