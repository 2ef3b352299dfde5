"""Reasons to refuse a fix, whatever the tests say of it."""
