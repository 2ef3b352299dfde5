"""Finding what a change may have broken."""
