"""What `cupper init` writes and registers."""
