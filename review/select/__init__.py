"""Deciding which suspicions are faults, and which findings are worth posting."""
