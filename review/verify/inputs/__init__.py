"""Generated inputs for one function."""
