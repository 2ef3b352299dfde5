"""What a model is shown of a change, and what it may look up."""
