"""The `cupper` command."""
