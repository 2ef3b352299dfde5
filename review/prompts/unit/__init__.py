"""The prompts about one unit. Adapters are trained on these."""
