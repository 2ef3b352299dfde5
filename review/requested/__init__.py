"""Fixes that a person asked for: of named places, of broken tests, or by an instruction."""
