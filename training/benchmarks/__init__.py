"""Measurements of the product, by the paths that it serves."""
