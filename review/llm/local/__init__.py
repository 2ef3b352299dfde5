"""Transformers in process. Importing this package's modules loads torch."""
