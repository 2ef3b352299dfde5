"""Deciding which of the things that a run showed are faults."""
