"""Everything that faces people and GitHub."""
