"""Reading pull requests and posting reviews."""
