"""Finding a fix that the runs back."""
