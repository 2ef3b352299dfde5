"""How long a review takes, beside the plain recipe, PR-Agent and the engine's own limit."""
