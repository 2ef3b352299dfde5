"""Examples in, adapters and scores out. Knows no GitHub and no database."""
