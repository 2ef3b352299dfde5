"""Which tests can reach a change."""
