"""Failing tests, and the units that they point to."""
