"""Where a repository's code is run."""
