"""Git, diffs, and the units that get reviewed."""
