"""The engine: a git change in, findings out. Knows no GitHub and no database."""
