"""Ways to turn examples into an adapter."""
