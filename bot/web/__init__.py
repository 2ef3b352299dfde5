"""The App's HTTP routes."""
