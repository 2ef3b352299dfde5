"""Tuned models: which one serves whom, and their weights."""
