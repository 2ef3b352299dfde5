"""Running tests, and deciding what their results show."""
