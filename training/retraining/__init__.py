"""From a team's labelled replies to adapters, and whether to promote them."""
