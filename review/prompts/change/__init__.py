"""The prompts about a whole change. All begin with its brief, so an engine computes that part once."""
